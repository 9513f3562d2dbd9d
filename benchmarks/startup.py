"""What does a framework cost before its first array?"""

from phasebench.measure import phases
from phasebench.measure.benchmark import Benchmark


class Framework(Benchmark):
    version = "1"
    backends = ["numpy", "scipy", "jax-jit", "nabla-compile"]
    phases = (phases.IMPORT,)
