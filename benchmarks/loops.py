"""`fori_loop` or unrolled?"""

from collections.abc import Callable

from phasebench import Backend, Phases, benchmark

from . import TORCH


def _eager_has_only(plain: str) -> Callable[..., str | None]:
    def exclude(backend: Backend, style: str, **_: object) -> str | None:
        if not backend.compiles and style != plain:
            return f"{backend.name} has only the plain loop, listed as {plain}"
        return None

    return exclude


def _mandelbrot_profile(backend: Backend, grid: str, iterations: int, style: str) -> str:
    if grid != "200x300" or (style == "unrolled" and iterations > 100):
        return "full"
    if backend.framework == "nabla":
        # Every nabla graph is a long compile.
        if iterations > 50:
            return "full"
        return "quick" if (iterations, style) == (50, "rolled") else "standard"
    return "quick" if iterations <= 100 and style != "partial" else "standard"


@benchmark(
    workload="phasebench_suite.mandelbrot:Mandelbrot",
    backends=["numpy", "jax-jit", "nabla-compile", *TORCH, "jax-jit-gpu", "nabla-compile-gpu"],
    grid=["200x300", "2000x3000"],
    iterations=[20, 50, 100, 300, 1000],
    style=["unrolled", "rolled", "partial"],
    profile=_mandelbrot_profile,
    exclude=_eager_has_only("rolled"),
)
class Mandelbrot(Phases):
    """Escape times of the Mandelbrot set, by a loop that is rolled or unrolled.

    time_setup: making the grid of complex points, and placing it on the device.
    time_compile: tracing and compiling the loop, with empty caches. Unrolling makes this grow.
    time_steady: one warm call, which runs all the iterations over the whole grid.
    """

    version = "1"
    expected_seconds = {"jax": 6}


@benchmark(
    workload="phasebench_suite.recurrence:Recurrence",
    backends=["numpy", "jax-jit"],
    steps=[2000, 20000],
    style=["fori_loop", "scan"],
    profile=lambda steps, **_: "quick" if steps == 20000 else "standard",
    exclude=_eager_has_only("fori_loop"),
)
class Recurrence(Phases):
    """A long loop that writes one number into a buffer at each step.

    time_setup: drawing the numbers that drive it, and placing them on the device.
    time_compile: tracing and compiling the `fori_loop` or the `scan`, with empty caches.
    time_steady: one warm call, which runs all the steps.
    """

    version = "1"
