"""What does a framework cost before its first array?"""

from phasebench import benchmark


@benchmark(
    backends=["numpy", "scipy", "jax-jit", "nabla-compile", "torch-compile"],
    extra_phases=["import"],
)
class Framework:
    version = "1"
