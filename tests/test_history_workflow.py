"""The history workflow's own commands, against a local bare repository."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from support import RECURRENCE, SLOWER, Checkout, exported, run, run_step

from phasebench.ci.history import BRANCH, NEW_RESULTS, SHARDS

# Two families of one NumPy cell each, in place of the whole profile.
FEW_CELLS = """
from phasebench import benchmark

@benchmark(workload="phasebench_suite.{module}:{name}", backends=["numpy"], **{axes})
class {name}:
    pass
"""


def test_shards_measure_racing_runs_both_save_and_the_site_is_built(checkout, tmp_path):
    for file in (checkout.path / "benchmarks").glob("[a-z]*.py"):
        file.unlink()
    for name, module, axes in (
        ("Recurrence", "recurrence", {"steps": [2000], "style": ["fori_loop"]}),
        ("Stack", "stacking", {"count": [10], "strategy": ["device"]}),
    ):
        text = FEW_CELLS.format(name=name, module=module, axes=axes)
        (checkout.path / f"benchmarks/{module}.py").write_text(text)
    checkout.edit(RECURRENCE, *SLOWER)
    slow = checkout.commit("Slower")
    origin = Checkout(tmp_path / "origin.git")
    checkout.git("clone", "--bare", ".", origin.path)
    origin.git("config", "receive.denyNonFastForwards", "true")
    # Holds each push until two have begun, so that the second is sure to be stale.
    hook = origin.path / "hooks/pre-receive"
    hook.write_text(
        "#!/bin/sh\necho >> pushes\nfor _ in $(seq 300); do\n"
        '[ "$(wc -l < pushes)" -ge 2 ] && break; sleep 0.1\ndone\n'
    )
    hook.chmod(0o755)

    def fresh_runner(name):
        assert run("git", "clone", origin.path, name, cwd=tmp_path).returncode == 0
        return tmp_path / name

    savers = [fresh_runner("one"), fresh_runner("two")]
    checkout.git("config", "remote.origin.url", origin.path)
    for number, saver in enumerate(savers, 1):
        variables = {"SHARD": f"{number}/2", "PHASEBENCH_THREADS": "1"}
        done, _ = run_step("history.yml", "measure", checkout.path, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        shutil.move(checkout.path / NEW_RESULTS, saver / SHARDS / f"results-{number}")
        shutil.rmtree(checkout.path / ".asv/results")
    with ThreadPoolExecutor() as pool:
        saves = list(pool.map(lambda folder: run_step("history.yml", "save", folder)[0], savers))
    assert [done.returncode for done in saves] == [0, 0], [done.stderr for done in saves]
    assert sorted(done.stdout.split()[-1] for done in saves) == ["1.", "2."]
    assert origin.git("rev-list", "--count", BRANCH) == "2"

    site = fresh_runner("site")
    done, _ = run_step("history.yml", "site", site, GITHUB_OUTPUT=str(tmp_path / "output"))
    assert done.returncode == 0, done.stderr
    outputs = f"folder={site / '.asv/html'}\nresults={origin.git('rev-parse', BRANCH)}\n"
    assert (tmp_path / "output").read_text() == outputs
    rows = {(row["commit"], row["workload"], row["status"]) for row in exported(Checkout(site))}
    names = ("recurrence.Recurrence", "stacking.Stack")
    assert rows == {(slow, name, status) for name in names for status in ("ok", "skipped")}
    # The parent has no results in this series, so only pairing with it can have shown the step.
    assert 'data-verdict="confirmed"' in (site / ".asv/html/changes.html").read_text()

    done, _ = run_step("history.yml", "measure", checkout.path, **variables)
    assert (done.returncode, "Installing" in done.stderr) == (0, False)
