"""`fori_loop` or unrolled?"""

from phasebench.measure.benchmark import Benchmark


class Mandelbrot(Benchmark):
    workload = "phasebench_suite.mandelbrot:Mandelbrot"
    version = "1"
    backends = ["numpy", "jax-jit", "nabla-compile", "jax-jit-gpu", "nabla-compile-gpu"]
    axes = {
        "grid": ["200x300", "2000x3000"],
        "iterations": [20, 50, 100, 300, 1000],
        "style": ["unrolled", "rolled", "partial"],
    }

    @staticmethod
    def profile(backend: str, grid: str, iterations: int, style: str) -> str:
        if grid != "200x300" or (style == "unrolled" and iterations > 100):
            return "full"
        if backend.startswith("nabla"):
            # Every nabla graph is a long compile.
            if iterations > 50:
                return "full"
            return "quick" if (iterations, style) == (50, "rolled") else "standard"
        return "quick" if iterations <= 50 and style != "partial" else "standard"

    @staticmethod
    def exclusion(backend: str, grid: str, iterations: int, style: str) -> str | None:
        if backend == "numpy" and style != "rolled":
            return "NumPy has only the plain loop, listed as rolled"
        return None


class Recurrence(Benchmark):
    workload = "phasebench_suite.recurrence:Recurrence"
    version = "1"
    backends = ["numpy", "jax-jit"]
    axes = {"steps": [2000, 20000], "style": ["fori_loop", "scan"]}

    @staticmethod
    def profile(backend: str, steps: int, style: str) -> str:
        return "quick" if steps == 20000 else "standard"

    @staticmethod
    def exclusion(backend: str, steps: int, style: str) -> str | None:
        if backend == "numpy" and style != "fori_loop":
            return "NumPy has only the plain loop, listed as fori_loop"
        return None
