"""What a pair shows of real JAX programs without a clock, and a compile that takes turns."""

from dataclasses import replace

import pytest
from support import HERE, forking_engine, make_cell

from phasebench.engine.observing import program_change
from phasebench.engine.pairs import Sides
from phasebench.model.phases import COMPILE
from phasebench.report.why import program_in_words

pytestmark = pytest.mark.every_python
WORKLOAD = """
import time
import jax
import jax.numpy as jnp
import numpy as np
from phasebench import Inputs, Workload

# Not a plain count, which XLA would replace by an operation.
TABLE = np.sqrt(np.arange(4096, dtype="float32"))
ARGUMENT = np.ones(4096, "float32")

def f(x):
    return jnp.sin(x) + TABLE

def wrap(jitted):
    return jitted

class Mine(Workload):
    def inputs(self):
        return Inputs(args=(ARGUMENT.copy(),))

    def jax(self, mode):
        return wrap(jax.jit(f))
"""
CELL = make_cell("mine:Mine", "jax-jit")


def pair_of(folder, old, new):
    assert old in WORKLOAD
    targets = {}
    for side, text in (("base", WORKLOAD), ("head", WORKLOAD.replace(old, new))):
        (folder / side).mkdir()
        (folder / side / "mine.py").write_text(text)
        targets[side] = replace(HERE, path=(*HERE.path, folder / side))
    return Sides(targets, forking_engine(threads=1), folder / "caches").pair(CELL)


OTHER = "another program or setting"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("def f(x):", "# Moved\n\ndef f(x):", "same program"),
        ("return jitted", "return lambda x: jitted(x)", "same program"),
        ("ARGUMENT =", "TABLE[2000] = 0\nARGUMENT =", OTHER),
        ("(f))", "(f, compiler_options={'xla_cpu_enable_fast_math': True}))", OTHER),
        ("(f))", "(f, donate_argnums=0))", "donated 0 B → 16 KiB"),
        ("jnp.sin(x)", "jnp.cos(jnp.sin(x))", "traced operations 2 → 3"),
    ],
)
def test_a_program_is_the_same_only_if_all_of_it_is(tmp_path, old, new, words):
    with pair_of(tmp_path, old, new) as pair:
        pair.compile_first(cold=True, timed=False)
        change = program_change(pair)
        assert words in program_in_words(change)


def test_a_compile_in_turns_counts_all_of_a_wait_and_none_of_the_others_turns(tmp_path):
    busy = "while time.process_time() < until: pass"
    slow = f"until = time.process_time() + 0.5\n    {busy}\n    time.sleep(1)\n    return jnp"
    with pair_of(tmp_path, "return jnp", slow) as pair:
        before = {side: life.process.spent for side, life in pair.lives.items()}
        timed = pair.time_in_slices(COMPILE, 0.5)
    assert timed.head > 1.4
    for side, life in pair.lives.items():
        assert 0 < getattr(timed, side) <= life.process.spent - before[side]
