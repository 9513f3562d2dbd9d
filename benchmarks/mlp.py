"""What does compiling a training step buy?"""

from phasebench import benchmark

from . import EVERY_MODE, FULL_PRECISION, NABLA25


@benchmark(workload="phasebench_suite.mlp_deep:DeepMLP", env=FULL_PRECISION, backends=EVERY_MODE)
class DeepMLP:
    version = "1"


@benchmark(
    workload="phasebench_suite.mlp_wide:WideMLP",
    env=FULL_PRECISION,
    backends=[*EVERY_MODE, *NABLA25],
    profile=lambda backend: "quick" if backend.name in ("numpy", "jax-jit") else "standard",
    extra_phases=["whole_run"],
)
class WideMLP:
    version = "1"
