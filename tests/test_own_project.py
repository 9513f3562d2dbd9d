"""phasebench in a user's repository, by the guide."""

import re
import shutil
from importlib import metadata

import pytest
import yaml
from support import ROOT, Checkout, exported, phasebench, repository, run

from phasebench.project import starter
from phasebench.project.config import read_config

LIBRARY, WORKLOAD, EQUINOX, FLAX, _ = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/own-workloads.md").read_text(), re.DOTALL
)
PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "mylib"
version = "1"
description = "A user's package"
dependencies = ["jax", "optax"]
"""
# The same step, jitted by the package itself, so that a commit can get that wrong.
JITTED = (
    "\n\ndef train(state, x, y):\n    return _jitted(state, x, y)\n\n\n_jitted = jax.jit(step)\n"
)
CELL = "Training.time_steady..jax-jit., 32"


def verdict(project, *commits):
    done, report = project.reported("compare", *commits, "-b", CELL, "--threshold=steady=100")
    (cell,) = report["cells"]
    return done.returncode, cell


def test_a_new_user_follows_the_guide(tmp_path):
    assert len(WORKLOAD.splitlines()) <= 30
    files = {"pyproject.toml": PYPROJECT, "mylib/__init__.py": LIBRARY + JITTED}
    project = repository(tmp_path / "my project", files)
    assert project.phasebench("init").returncode == 0
    (project.path / "benchmarks/training.py").write_text(WORKLOAD)
    project.commit("Add benchmarks")
    done = project.phasebench("run", "-b", "Training.*32")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "on jax-jit" in done.stdout and "against jax-eager." in done.stdout
    others = [(r["backend"], r["phase"], r["status"]) for r in exported(project) if not r["value"]]
    assert others == [("jax-eager", "program_memory", "skipped")]
    assert {row["status"] for row in exported(project) if row["value"]} == {"ok"}
    assert project.git("status", "--porcelain") == ""

    workload, library = "benchmarks/training.py", "mylib/__init__.py"
    project.edit(workload, 'mode.compile(mylib.step, donate=["state"])', "mylib.train")
    project.edit(workload, "width=", 'backends=["jax-jit"], width=')
    project.commit("Measure the package's own jit")
    project.edit(library, "return _jitted(", "return jax.jit(lambda *given: step(*given))(")
    project.commit("Jit inside the call")
    code, cell = verdict(project, "HEAD~1", "HEAD")
    assert (code, cell["change"]) == (1, "lost")
    assert "on every call, because <lambda> defined at mylib/__init__.py" in cell["reason"]

    project.git("reset", "--hard", "HEAD~1")
    project.edit(library, "adam(1e-3)", "adam(1e-1)")
    code, cell = verdict(project, "HEAD", "--here")
    assert code == 1 and "from what the base gave" in cell["result_change"]
    assert project.git("status", "--porcelain") == f"M {library}"


def test_the_guides_equinox_and_flax_examples_run_and_their_mistakes_get_remedies(tmp_path):
    listed = f"jax=={metadata.version('jax')}\nequinox<=0.13.8\nflax<=0.12.12\noptax\n"
    project = repository(tmp_path / "p", {"requirements.txt": listed})
    assert project.phasebench("init").returncode == 0
    forward = "eqx.filter_jit(lambda model, x: jax.vmap(model)(x))"
    in_place = FLAX.replace("),), state=(model, optimiser))", "), (model, optimiser)))")
    examples = {
        "equinox_right": EQUINOX,
        "flax_right": FLAX,
        "argument": EQUINOX.replace("eqx.filter_jit", "mode.compile"),
        "module": EQUINOX.replace("args=(model, np.ones((128, 8)", "args=(np.ones(8")
        .replace("np.float32)))", "np.float32),))")
        .replace(forward, "mode.compile(eqx.nn.MLP(8, 1, 4, 1, key=jax.random.key(0)))"),
        "dropped": EQUINOX.replace("jax.vmap(model)(x)", "[jax.vmap(model)(x), x[0]][1]"),
        "in_place": in_place.replace(
            "state, x: (state, step(*state, x))", "x, both: step(*both, x)"
        ),
    }
    for name, text in examples.items():
        (project.path / f"benchmarks/{name}.py").write_text(text)
    done = project.phasebench("run", "-b", "(Forward|Training).time_steady", "--no-site")
    rows = {row["workload"].partition(".")[0]: row for row in exported(project)}
    assert rows.keys() == examples.keys(), done.stdout + done.stderr
    assert rows["equinox_right"]["status"] == rows["flax_right"]["status"] == "ok"
    reasons = {name: row["reason"] for name, row in rows.items()}
    assert "equinox.filter_jit" in reasons["argument"] and "equinox.filter_jit" in reasons["module"]
    assert "it dropped dot_general (dropped.py:" in reasons["dropped"]
    assert rows["in_place"]["status"] == "ok" and "updates an object" in rows["in_place"]["notes"]


def test_here_measures_the_working_tree_and_keeps_nothing(tmp_path):
    project = repository(
        tmp_path / "p", {"src/helper.py": "SCALE = 1\n"}, shares_environments=False
    )
    assert project.phasebench("init").returncode == 0
    example = "benchmarks/example.py"
    project.edit(example, "lambda x: np.log", "lambda x: __import__('helper').SCALE * np.log")
    done = project.phasebench("run", "--here", "-b", r"Softplus.*(numpy|jit).*, 1000\)")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "the fastest call takes" in done.stdout.lower()
    project.edit("src/helper.py", "1", "1 + 1")
    done = project.phasebench("run", "--here", "-b", r"steady..numpy., 1000\)")
    assert done.returncode == 2
    assert "result is off by 1;" in done.stdout
    assert not [
        name for name in ("results", "html", "targets") if [*project.path.glob(f".asv/*{name}")]
    ]


def test_init_joins_an_asv_set_up_and_overwrites_nothing(tmp_path):
    config = """{
    // As asv's quickstart leaves it, with comments.
    "version": 1, "project": "plain", "repo": "..", "branches": ["main"],
    "environment_type": "virtualenv", "matrix": {"req": {"numpy": [""]}},
    "build_command": [], "install_command": [], "uninstall_command": [],
}""".replace("\n", "\r\n")
    files = {
        "bench/asv.conf.json": config,
        "bench/benchmarks/__init__.py": "",
        "bench/benchmarks/old.py": "def track_answer():\n    return 42\n",
        ".github/workflows/phasebench-history.yml": "mine",
    }
    project = repository(tmp_path / "p", files)
    for _ in range(2):
        assert project.phasebench("init").returncode == 0
        assert project.git("diff", "--name-only") == ""
    written = yaml.safe_load(
        (project.path / ".github/workflows/phasebench-comment.yml").read_text()
    )
    assert "init --source" in str(written) and "--editable" not in str(written)
    (project.path / "bench/benchmarks/phases/example.py").write_text(starter.example())
    inside = Checkout(project.path / "bench")
    inside.machines = tmp_path / "machines.json"
    assert inside.asv("machine", "--yes").returncode == 0
    chosen = ("run", "HEAD^!", "-b", "track_answer", "-b", r"steady..numpy., 1000\)")
    done = inside.asv(*chosen)
    assert done.returncode == 0, done.stdout
    found = {row["workload"]: row["value"] for row in exported(project) if row["status"] == "ok"}
    assert found["old"] == 42 and found["phases.example.Softplus"] > 0
    assert (
        list(inside.path.glob("results/journal/*")) and project.phasebench("site").returncode == 0
    )
    (figures,) = inside.path.glob(".asv/html/series/*/0.js")
    assert '"old.track_answer":{"track_answer":{"unit":"unit","entries":[42' in figures.read_text()

    # This config lacks the plug-in, so asv asks for a cell that the profile now leaves out.
    project.edit("bench/benchmarks/phases/example.py", "size=", 'profile="full", size=')
    assert inside.asv(*chosen).returncode == 0
    kept = {row["workload"]: row["value"] for row in exported(project) if row["status"] == "ok"}
    assert kept == pytest.approx(found)

    # As on a colleague's machine, which has no phasebench.
    shutil.rmtree(inside.path / ".asv/instrument")
    path = f"{next(inside.path.glob('env/*/bin'))}:/usr/bin:/bin"
    done = inside.asv(*chosen, PATH=path)
    assert done.returncode == 0, done.stdout
    assert "track_answer" in done.stdout and "Softplus" not in done.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_config_reads_the_same_however_it_is_saved(tmp_path, encoding):
    text = '// Ours\r\n{"project": "café", /* where */ "repo": "https://a//b",}\r\n'
    (tmp_path / "asv.conf.json").write_bytes(text.encode(encoding))
    assert read_config(tmp_path / "asv.conf.json") == {"project": "café", "repo": "https://a//b"}


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({"asv.conf.json": '{"project": "café"}'.encode("cp1252")}, "init", "Save it as UTF-8"),
        ({"asv.conf.json": "{}".encode("utf-16")}, "init", "Save it as UTF-8"),
        ({"asv.conf.json": '{"matrix": {"req": ["jax"]}}'}, "run", '"req" in the "matrix"'),
        ({"asv.conf.json": '{"matrix": {"env": "A=1"}}'}, "run", '"env" in the "matrix"'),
        ({"asv.conf.json": '{"benchmark_dir": 3}'}, "init", '"benchmark_dir" in'),
        ({"asv.conf.json": '{"install_timeout": "600"}'}, "init", "Make it a number"),
        ({"asv.conf.json": '{"install_timeout": NaN}'}, "init", "must be from 1 to"),
        ({"pyproject.toml": "[project"}, "init", "pyproject.toml is not TOML"),
        ({"asv.conf.json": "{}"}, "run", "Run `phasebench init`"),
        (
            {
                "asv.conf.json": "{}",
                "benchmarks/__init__.py": "",
                "benchmarks/mine.py": "import phasebench\nimport absent_package\n",
            },
            "run",
            "mine.py, line 2: ModuleNotFoundError",
        ),
    ],
)
def test_a_fault_in_the_project_is_named(tmp_path, files, command, cause):
    project = repository(tmp_path / "p", files)
    done = project.phasebench(command)
    assert (done.returncode, project.git("status", "--porcelain", "--", ".github")) == (2, "")
    assert cause in done.stderr


def test_init_needs_a_repository(tmp_path):
    assert run("git", "rev-parse", cwd=tmp_path).returncode
    done = phasebench("init", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "Run `git init`" in done.stderr
