"""What does a framework cost before its first array?"""

from phasebench import Phases, benchmark


@benchmark(
    backends=["numpy", "scipy", "jax-jit", "nabla-compile", "torch-compile"],
    extra_phases=["import"],
)
class Framework(Phases):
    """Starting a framework.

    timeraw_import: importing it and opening its device, in a new process. It has no other phase.
    """

    version = "1"
