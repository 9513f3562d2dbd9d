"""What does compiling a training step buy?"""

from phasebench import Phases, benchmark

from . import EVERY_MODE, FULL_PRECISION, NABLA25


@benchmark(workload="phasebench_suite.mlp_deep:DeepMLP", env=FULL_PRECISION, backends=EVERY_MODE)
class DeepMLP(Phases):
    """Gradient descent on a small, deep MLP.

    time_setup: making the data and the first weights, and placing them on the device.
    time_compile: tracing and compiling the training step, with empty caches.
    time_steady: one warm step: the loss, its gradients and the update.
    """

    version = "1"
    expected_seconds = {"jax": 12, "nabla": 75}


@benchmark(
    workload="phasebench_suite.mlp_wide:WideMLP",
    env=FULL_PRECISION,
    backends=[*EVERY_MODE, *NABLA25],
    profile=lambda backend: "quick" if backend.name in ("numpy", "jax-jit") else "standard",
    extra_phases=["whole_run"],
)
class WideMLP(Phases):
    """AdamW on a wide MLP.

    time_setup: making the batches, the weights and the moments, and placing them on the device.
    time_compile: tracing and compiling the training step, with empty caches.
    time_steady: one warm step on the next batch: the loss, its gradients and the update.
    """

    version = "1"
    expected_seconds = {"numpy": 12, "jax": 30, "nabla": 130, "torch": 60, "nabla25": 60}


@benchmark(
    workload="phasebench_suite.mlp_large:LargeMLP",
    backends=["jax-jit"],
    gpus=[1, 8],
    profile="standard",
    exclude=lambda backend, gpus: "it is for jax-for-h100" if backend.executes else None,
)
class LargeMLP(Phases):
    """Gradient descent on an MLP of 1.6 billion parameters, compiled for GPUs.

    time_setup: never timed, since its inputs are shapes alone.
    time_compile: tracing the training step, and compiling it for the GPUs.
    time_steady: never timed, since nothing runs.
    """

    version = "1"
