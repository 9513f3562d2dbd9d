"""`timeit`, `race` and the pytest fixture. Each runs in a process of its own, like a user's."""

import math
import random
import sys
import textwrap

import pytest
from support import run

from phasebench.analysis.ranking import Standings

PRELUDE = """
import time, jax, jax.numpy as jnp, numpy as np, pytest
from phasebench import ProofFailed, race, timeit
x = jnp.linspace(0, 1, 4096)
"""


def succeeds(folder, code, prelude=PRELUDE):
    (folder / "script.py").write_text(prelude + textwrap.dedent(code))
    done = run(sys.executable, "script.py", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_timeit_parts_compiling_from_waiting_and_leaves_jax_as_it_was(tmp_path):
    done = succeeds(
        tmp_path,
        """
        traces = []
        bystander = jax.jit(lambda x: traces.append(1) or x + 1)
        bystander(x)
        settings = dict(jax.config.values)

        @jax.jit
        def slow_to_trace(x):
            time.sleep(0.5)
            return jax.pure_callback(lambda x: time.sleep(0.02) or x, x, x)

        timing = timeit(slow_to_trace, x)
        assert timing.compile > 0.5 and 0.02 < timing.steady < timing.compile, timing
        again = timeit(slow_to_trace, x)
        assert again.compile is None and "compiled already" in again.notes[0]
        assert timeit(lambda x, scale: jnp.arcsinh(x) * scale, x, scale=2).compile > 0
        bystander(x)
        assert traces == [1] and dict(jax.config.values) == settings
        print(timing)
        """,
    )
    assert done.stdout.startswith("slow_to_trace: ") and "of compiling" in done.stdout


def test_the_callers_arguments_survive_donation_and_writing(tmp_path):
    succeeds(
        tmp_path,
        """
        timeit(jax.jit(lambda x: x + 1, donate_argnums=0), x)
        assert float(x[0]) == 0
        ones = np.ones(100)
        assert timeit(lambda a: np.add(a, 1, out=a), ones).compile == 0
        assert (ones == 1).all()
        """,
    )


def test_a_failed_proof_is_raised_in_the_users_terms(tmp_path):
    done = succeeds(
        tmp_path,
        """
        with pytest.raises(ProofFailed, match="recompiles on every call"):
            timeit(lambda x: jax.jit(lambda x: x * 2)(x), x)
        assert not jax.config.jax_explain_cache_misses
        with pytest.raises(ProofFailed, match="returns nothing"):
            timeit(lambda x: None, x)
        with pytest.raises(ProofFailed, match="removed 100% of the traced work"):
            timeit(jax.jit(lambda x: (jnp.sin(jnp.outer(x, x)), x)[1]), x)
        with pytest.raises(TypeError, match="not what a call returns"):
            timeit(x)
        with pytest.raises(ProofFailed, match="twice and once do not agree"):
            race({"once": jnp.sin, "twice": lambda x: 2 * jnp.sin(x)}, x)
        with pytest.raises(TypeError, match="a dict of 2 to 16"):
            race({"alone": jnp.sin}, x)
        """,
    )
    assert "CACHE MISS" not in done.stderr


def test_a_race_has_a_winner_and_names_stay_text(tmp_path):
    done = succeeds(
        tmp_path,
        """
        slow = lambda a: time.sleep(0.002) or a + 1
        result = race({"<b>slow": slow, "fast": lambda a: a + 1}, np.ones(8))
        assert result.winner == "fast" and list(result.timings) == ["fast", "<b>slow"]
        assert result.ratios["<b>slow"] > 2
        assert "&lt;b&gt;slow" in result._repr_html_() and "<b>slow" not in result._repr_html_()
        assert race({"a": slow, "b": lambda a: a}, np.ones(8), tolerance=None).winner == "b"
        assert "jax" not in sys.modules
        assert min(result.timings["<b>slow"].samples) >= 0.002
        print(result)
        """,
        prelude="import sys, time, numpy as np\nfrom phasebench import race\n",
    )
    assert done.stdout.startswith("fast wins: it is ")


def test_a_failing_contender_leaves_the_others_their_figures(tmp_path):
    done = succeeds(
        tmp_path,
        """
        calls = iter(range(20))
        result = race(
            {
                "raises": lambda a: 1 / 0,
                "raises later": lambda a: a + 0 * next(calls),
                "slow": lambda a: time.sleep(0.002) or a + 0,
                "fast": lambda a: a + 0,
            },
            np.ones(8),
        )
        assert result.winner == "fast" and list(result.timings) == ["fast", "slow"]
        assert [type(e) for e in result.failures.values()] == [ZeroDivisionError, StopIteration]
        print(race({"fine": lambda a: a + 0, "raises": lambda a: 1 / 0}, np.ones(8)))
        """,
        prelude="import time, numpy as np\nfrom phasebench import race\n",
    )
    assert "only fine could be timed" in done.stdout and "raises failed: Zero" in done.stdout


def test_a_slow_function_shows_progress_and_keeps_to_its_time_limit(tmp_path):
    done = succeeds(
        tmp_path,
        """
        progress.FIRST_REPORT, calls = 0.1, []
        slow = lambda: calls.append(time.sleep(0.5)) or 1
        timing = timeit(slow, time_limit=1.4)
        assert len(calls) == 2 and timing.steady >= 0.5 and "time limit" in timing.notes[-1]
        with pytest.raises(TimeoutError, match="Raise the limit"):
            timeit(slow, time_limit=0.2)
        """,
        prelude="import time, pytest\nfrom phasebench.inprocess import progress, timeit\n",
    )
    assert "so far, now in the first call of <lambda>" in done.stderr


@pytest.mark.parametrize(("lead", "fewest", "most"), [(1.0, 0, 1), (1.05, 190, 200)])
def test_the_standings_hold_their_error_rates(lead, fewest, most):
    noise, winners = random.Random(0), 0
    for _ in range(200):
        turns = {
            name: {turn: time * math.exp(noise.gauss(0, 0.1)) for turn in range(800)}
            for name, time in (("a", lead), ("b", 1))
        }
        winners += Standings.of(turns, looks=4).winner is not None
    assert fewest <= winners <= most


def test_the_fixture_lists_timings_and_fails_on_a_recompile(tmp_path):
    (tmp_path / "test_speed.py").write_text(
        "def test_fine(phasebench):\n"
        "    assert phasebench.timeit(sum, [1, 2]).steady > 0\n"
        "    assert issubclass(phasebench.ProofFailed, Exception)\n"
        "def test_recompiles(phasebench):\n"
        "    import jax\n"
        "    phasebench.timeit(lambda: jax.jit(lambda: jax.numpy.ones(2))())\n"
    )
    done = run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
    assert "1 failed, 1 passed" in done.stdout
    assert "recompiles on every call" in done.stdout
    assert "test_speed.py::test_fine\n  sum: " in done.stdout


def test_loading_the_plug_in_imports_no_framework(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    ours = [name for name in sys.modules if name.startswith('phasebench')]\n"
        "    assert sorted(ours) == ['phasebench', 'phasebench.pytest_plugin']\n"
        "    assert not {'numpy', 'jax', 'nabla', 'torch'} & set(sys.modules)\n"
    )
    done = run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "phasebench" not in done.stdout
