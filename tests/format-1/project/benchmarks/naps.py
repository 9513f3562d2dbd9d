import os

import numpy as np

from phasebench import Distance, Inputs, Unsupported, Workload, benchmark


@benchmark(kind=[1, 2, 3, 4], backends=["numpy"])
class Nap(Workload):
    def inputs(self):
        return Inputs(args=(np.ones(4),))

    def reference(self, x):
        return x

    def distances(self, actual, expected):
        yield Distance.between("result", actual.outputs, expected.outputs, 0)

    def numpy(self, mode):
        import helper

        if self.kind == 4:
            raise Unsupported("there is no fourth kind")
        return {1: helper.nap, 2: lambda x: -x, 3: lambda x: os._exit(3)}[self.kind]
