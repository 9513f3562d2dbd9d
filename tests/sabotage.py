"""A small workload that breaks one thing on purpose. It runs inside real workers."""

import ctypes
import functools
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from phasebench.workload import Inputs, Program, Workload
from phasebench_suite.mlp_deep import DeepMLP
from phasebench_suite.mlp_wide import WideMLP

SIZE = 64


@functools.cache
def remembered(jit):
    return jit(lambda x: x + x)


def busy(x):
    """x, after enough work that JAX cannot have finished when the call returns."""
    import jax.numpy as jnp

    work = jnp.full((1500, 1500), x[0])
    return x + 0 * jnp.isnan(work @ work @ work).sum().astype(x.dtype)


def _doubling_into_a_module(x, made=[]):  # noqa: B006 - it remembers the last call's
    import nabla

    assert not made or made.pop().doubled.is_realized, "the module was not waited for"
    module = nabla.nn.Module()
    module.doubled = x + x
    made.append(module)
    return module


def _has_partner():
    import psutil

    siblings = psutil.Process().parent().children()
    workers = [each for each in siblings if each.name() == psutil.Process().name()]
    return sum(each.cwd().endswith(Path.cwd().name) for each in workers) > 1


@dataclass(frozen=True)
class Doubling(Workload):
    version = "1"

    fault: str = ""
    dtype: str = "float32"
    note: str = ""  # a file that receives process ids, or names the sides that are to break

    def memory(self, framework):
        return 2**60 if self.fault == "huge" else 0

    def inputs(self):
        return Inputs(args=(np.arange(SIZE, dtype=self.dtype),))

    def reference(self, x):
        return 2 * x

    def _note_pid(self):
        with Path(self.note).open("a") as pids:
            print(os.getpid(), file=pids)

    def _hang(self, x):
        child = subprocess.Popen(["sleep", "600"])
        Path(self.note).write_text(f"{os.getpid()} {child.pid}")
        while True:
            # Output would reset asv's own timeout for ever.
            print("still here", flush=True)
            time.sleep(0.05)

    def numpy(self, mode):
        if side := os.environ.get("SIDE"):
            if Path(self.note).exists() and side in Path(self.note).read_text():
                raise RuntimeError("broken")
            if (self.fault, side) == ("slow head", "head"):
                return lambda x: time.sleep(0.005) or x + x
            if (self.fault, side) == ("killed in company", "head") and _has_partner():
                os.kill(os.getpid(), signal.SIGKILL)
        calls = count()
        programs = {
            "wrong": lambda x: x * 3,
            "nan": lambda x: x * np.nan,
            "shape": lambda x: (x + x)[None],
            "wrong when warm": lambda x: x * (2 if next(calls) < 3 else 3),
            "narrowed": lambda x: (x / 3).astype(np.float16) * np.float32(6),
            "segfault": lambda x: ctypes.string_at(0),
            "raises": lambda x: {}["missing key"],
            "exits": lambda x: os._exit(7),
            "hang": self._hang,
            "asks": lambda x: x * int(input()),
            "talks": lambda x: os.write(1, b"[]\n") and os.write(2, b"[]\n") and x + x,
            "floods": lambda x: [print("x" * 1000) for _ in count()],
        }
        return Program(programs.get(self.fault, lambda x: x + x))

    def jax(self, mode):
        import jax
        from jax.experimental.compilation_cache import compilation_cache

        double = mode.compile(lambda x: x + x)
        match self.fault:
            case "disk cache stays on":
                mode._runtime.use_disk_cache = lambda enabled: None
                jax.config.update("jax_enable_compilation_cache", True)
                compilation_cache.reset_cache()
            case "memory cache stays":
                mode._runtime.forget = lambda: None
                double = remembered(jax.jit)
            case "differs by process":
                double = mode.compile(lambda x: jax.numpy.minimum(x + x, os.getpid() + 1000.0))
            case "recompiles":
                return Program(lambda x: mode.compile(lambda x: x + x)(x))
            case "slow to trace":
                double = mode.compile(lambda x: time.sleep(4) or x + x)
            case "notes":
                double = mode.compile(lambda x: self._note_pid() or x + x)
            case "jit off":
                jax.config.update("jax_disable_jit", True)
            case "outputs unawaited":
                mode._runtime.waiter = lambda example: id
                double = mode.compile(lambda x: 2 * busy(x))
            case "inputs unawaited":
                place, delay = mode._runtime.to_device, jax.jit(busy)
                mode._runtime.to_device = lambda tree: jax.tree.map(delay, place(tree))
                mode._runtime.wait = lambda tree: None
            case "x64 off":
                mode._runtime.allow_64_bits = lambda: None
            case "on the host":
                return Program(lambda x: np.asarray(double(x)))
        return Program(double)

    def nabla(self, mode):
        if self.fault == "outputs unawaited":
            mode._runtime.wait = lambda tree: None
        if self.fault == "in a module":
            return Program(_doubling_into_a_module)
        return Program(mode.compile(lambda x: x + x))


@dataclass(frozen=True)
class DriftingMLP(DeepMLP):
    """Right for the first calls, and then just past the limit."""

    fault: str = ""

    def _drifting(self, step):
        def drifting(*arguments):
            layers, loss = step(*arguments)
            offset = np.float32(np.nan if self.fault == "turns to nan" else 2.2e-4)
            return layers, loss + offset if loss < 0.2 else loss

        return drifting

    def reference(self, *arguments):
        step = super().reference
        return (self._drifting(step) if "reference" in self.fault else step)(*arguments)

    def numpy(self, mode):
        return Program(self._drifting(super().numpy(mode).call))


class UncompiledMLP(DeepMLP):
    def nabla(self, mode):
        mode.compile = lambda function: function
        return super().nabla(mode)


class ShortRun(WideMLP):
    whole_run_calls = (1, 4)
