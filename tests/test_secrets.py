"""A secret that comes in by any way is found in no file, archive, report or output."""

import base64
import gzip
import marshal
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from generated import SERIES, generate, make_repository
from support import repository, workload_project

from phasebench.analysis.verdict import CellVerdict, Comparison, Shift
from phasebench.cli.site import QuietHandler
from phasebench.model.redaction import Redactor
from phasebench.project.layout import Project
from phasebench.report.site.build import write_pages
from phasebench.results.evidence_files import archive
from phasebench.results.files import read_json, write_json
from phasebench.results.merge import merge
from phasebench.results.series import Series
from phasebench.results.store import Store
from phasebench.session.reporter import Reporter
from phasebench.targets import installer
from phasebench.targets.upstream import open_repository

SECRET = "made-up-7f3a9c1e5b"
# Nothing listens at the addresses below.
NO_RETRIES = {"PIP_RETRIES": "0", "UV_HTTP_RETRIES": "0"}
PROGRAM = """
        import os, speed
        if self.style == "fails":
            token = os.environ.get("API_TOKEN") or os.environ["JAX_HUB_TOKEN"]
            url = "https://me:made-up-" + "7f3a9c1e5b-url@example.invalid/x"
            raise OSError(f"{url} refused {token} for {Path.home()} and {__file__}")
        return lambda x: speed.work(x)
"""
SPEED = "import os\n\ndef work(x):\n    return x + 0 * sum(range(1000 * 1))\n"


def contents(path):
    """Yield a file's bytes, and those of everything that is packed into it."""
    yield path.read_bytes()
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as packed:
            for name in packed.namelist():
                yield (gzip.decompress if name.endswith(".gz") else bytes)(packed.read(name))


def holding(text, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(str(text).encode() in each for each in contents(path))]


@pytest.mark.fast
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at https://me:p@ss%40word@host/x.git", "at https://host/x.git"),
        (
            "git+https://token@host/x?private_token=abc&ref=main",
            "git+https://host/x?private_token=***&ref=main",
        ),
        ("ssh://git@host/x", "ssh://git@host/x"),
        (f"refused {SECRET}.", "refused ***."),
        ("/my work/p/src/a.py and /my work/p.", "src/a.py and .."),
        ("/my work/project/a.py", "/my work/project/a.py"),
        ("'/home/someone/data' /elsewhere/p/.asv/targets/x", "'~/data' .asv/targets/x"),
        ("100000 tokens in bfloat16", "100000 tokens in bfloat16"),
    ],
)
def test_text(text, expected, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", SECRET)
    monkeypatch.setenv("MAX_TOKENS", "100000")
    assert Redactor(Path("/my work/p"), [("DTYPE", "bfloat16")]).text(text) == expected


@pytest.mark.fast
@pytest.mark.parametrize("word", ["steady", "reason", "unsure"])
def test_a_password_that_is_one_of_our_words_changes_no_verdict(word, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", word)
    cell = CellVerdict("a.B.time_steady", {}, "steady", Shift.UNSURE, reason=f"refused {word}")
    redacted = Redactor().content(Comparison("a", "b", cells=[cell]))
    assert (redacted.verdict, redacted.cells[0].reason) == ("inconclusive", "refused ***")


@pytest.mark.fast
def test_only_a_known_setting_keeps_its_value_and_a_digest_stays_as_it_is():
    listed = (
        f"JAX_DEFAULT_MATMUL_PRECISION=highest; JAX_HUB={SECRET}; JAX_NEW=1; XLA_FLAGS=--a=b; c"
    )
    once = Redactor().listed_settings(listed)
    assert once == listed.replace(SECRET, Redactor().setting("JAX_HUB", SECRET)) != listed
    assert Redactor().listed_settings(once) == once


def test_no_command_lets_a_secret_or_a_folder_of_this_machine_out(tmp_path):
    folder = tmp_path / "private folder"
    project = workload_project(
        folder, 'style=["works", "fails"]', program=PROGRAM, files={"speed.py": SPEED}
    )
    project.edit("speed.py", "* 1)", "* 100)")
    project.commit("Slower")
    reports = ("--json=.asv/report.json", "--markdown=.asv/report.md")
    steady, said = ("-b", "steady"), []

    def command(*words):
        done = project.phasebench(*words, JAX_HUB_TOKEN=f"{SECRET}-jax", **NO_RETRIES)
        said.append(done.stdout + done.stderr)
        said.extend(path.read_text() for path in folder.glob(".asv/report.*"))
        return said[-1]

    assert "example.invalid/x refused ***" in command("run", "HEAD", "--pair-parents", *steady)
    command("export")
    command("doctor")
    report = command(
        "compare", "HEAD~1", "HEAD", *steady, *reports, f"--head-env=API_TOKEN={SECRET}-env"
    )
    assert "$API_TOKEN" in report and "refused ***" in report and "speed.py:4" in report
    address = f"http://me:{SECRET}-with@127.0.0.1:9"
    assert "127.0.0.1:9/x.whl" in command(
        "compare", "HEAD", *steady, *reports, f"--head-with=x @ {address}/x-1-py3-none-any.whl"
    ).replace("-1-py3-none-any", "")
    assert "127.0.0.1:9" in command("compare", "a", "b", *reports, f"--repo={address}/jax.git")

    assert not [text for text in said if SECRET in text]
    assert not holding(SECRET, folder / ".asv")
    published = [folder / ".asv" / name for name in ("results", "html", "evidence")]
    assert not holding(tmp_path, *published) and not holding(Path.home(), folder / ".asv/results")
    assert not [
        text for text in said[-6:] if str(tmp_path) in text and text.startswith(("{", "**"))
    ]
    # The programs and profiles are there for whoever ran the command, and nowhere else.
    (kept,) = folder.glob(".asv/evidence/*/*.zip")
    assert any(
        "speed.py" in file
        for file, *_ in marshal.loads(zipfile.ZipFile(kept).read("head-steady.prof"))
    )
    assert not [*folder.glob(".asv/results/*/*.zip"), *folder.glob(".asv/html/evidence/*")]
    assert "sha256:" in next(folder.glob(".asv/results/*/machine.json")).read_text()


PLAIN = """
import os

def track_it(text):
    return 1

track_it.params = [[os.environ["API_TOKEN"], os.environ["DATABASE_URL"], "plain"]]
track_it.param_names = [os.environ["API_TOKEN"]]
track_it.unit = track_it.pretty_name = track_it.pretty_source = os.environ["API_TOKEN"]
"""
TESTS = """
import os, pytest

@pytest.mark.parametrize("text", [os.environ["API_TOKEN"], os.environ["DATABASE_URL"]])
def test_it(benchmark, text):
    benchmark(len, text)
    benchmark.extra_info[text] = 1
    if text == os.environ["API_TOKEN"]:
        pytest.skip(text)
"""
SCRIPT = """
import os, sys, jax

token = os.environ.pop("API_TOKEN")
scale = jax.jit(lambda x, text: x * len(text), static_argnums=1)
scale(1.0, token), scale(1.0, "." * 50 + token)
sys.exit(f"{token} {os.environ['DATABASE_URL']}")
"""


def test_a_secret_in_any_name_is_in_nothing_that_is_written_and_may_be_replaced(tmp_path):
    files = {"benchmarks/plain.py": PLAIN, "tests/test_it.py": TESTS, "train.py": SCRIPT}
    files["pyproject.toml"] = '[tool.phasebench]\npytest = "tests"\n'
    project = workload_project(tmp_path / "p")
    (project.path / "tests").mkdir()
    for name, text in files.items():
        (project.path / name).write_text(text)
    project.commit("Name the secrets")
    (reports := tmp_path / "reports").mkdir()

    def command(*words, secret=SECRET):
        url = f"postgres://me:{secret}-url@host/db"
        done = project.phasebench(*words, API_TOKEN=f"{secret}'s", DATABASE_URL=url)
        (reports / f"{len(list(reports.iterdir()))}.txt").write_text(done.stdout)
        return done

    chosen = ("-b", "track_it|test_it")
    done = command("run", *chosen, f"--json={reports}/run.json")
    assert done.returncode == 0, done.stdout + done.stderr
    written = (f"--json={reports}/compare.json", f"--markdown={reports}/compare.md")
    assert command("compare", "HEAD", "HEAD", *chosen, *written, "--limit=steady=500").stdout
    assert "postgres://host/db" in command("export", "--format=csv").stdout
    assert "$API_TOKEN" in command("export", "--format=json").stdout
    assert command("explain", "train.py", f"--json={reports}/script.json").returncode == 2
    assert "had 2 values" in (reports / "script.json").read_text()
    assert not holding(SECRET[:9], reports, *project.path.glob(".asv/[rhs]*"))
    assert "stored already" in command("run", *chosen, secret="another-8b1d").stdout

    project.edit(
        "benchmarks/mine.py", "@benchmark(", "@benchmark(n=[__import__('os').getenv('API_TOKEN')]"
    )
    assert "holds a secret, as '$API_TOKEN'" in " ".join(command("run").stderr.split())


@pytest.mark.fast
def test_stored_results_are_redacted_when_published_and_their_series_continues(tmp_path):
    folder, flags = tmp_path / "p", {"JAX_HUB_TOKEN": SECRET}
    series = replace(SERIES, flags=f"JAX_HUB_TOKEN={SECRET}")
    commits = make_repository(folder, ["Old", "New"])
    store = generate(folder, commits, machine=series.machine(), profile="quick")
    write_json(store.root / series.name / "machine.json", series.machine() | {"version": 1})
    for path in store.root.glob("*/*.details"):
        details = read_json(path) | {"series": vars(series)}
        for entry in details["entries"].values():
            entry["environment"]["flags"] = flags
            entry["reason"] = f"https://me:{SECRET}@host/ in /home/someone/p"
        write_json(path, details)
    profile = marshal.dumps({("/home/someone/p/a.py", 1, "f"): (1, 1, 0.1, 0.1, {})})
    store.add_evidence(series.name, archive({"steady.prof": profile}))

    write_pages(Project.find(folder), tmp_path / "site", Reporter())
    merge(Store(tmp_path / "branch", pytest.fail), Store(store.root, pytest.fail))
    for text in (SECRET, "someone"):
        assert holding(text, store.root) and not holding(
            text, tmp_path / "site", tmp_path / "branch"
        )
    assert len(list(tmp_path.glob("site/evidence/*"))) == 1
    assert [path.name for path in tmp_path.glob("branch/*/")] == [series.name]
    # As the release that wrote the flags out named it.
    assert Series("CPU", "", 2, "3.12", "JAX_HUB_TOKEN=abc").name == "2t-py3.12-cc14e0"


@pytest.mark.fast
def test_an_indexs_password_is_on_no_command_line(monkeypatch):
    address, started = f"https://me:{SECRET}@127.0.0.1:9/simple", []
    settings = dict.fromkeys(("index-url", "extra-index-url", "find-links"), address)
    monkeypatch.setattr(installer, "pip_settings", lambda: settings)
    monkeypatch.setattr(installer, "run_install_step", lambda *given: started.append(given))
    installer.install(Path("python"), ["six"], Path())
    ((command, _, variables),) = started
    assert SECRET not in str(command) and list(variables.values()).count(address) == 3


class Guarded(QuietHandler):
    def do_GET(self):
        expected = f"Basic {base64.b64encode(f'me:{SECRET}'.encode()).decode()}"
        if self.headers.get("Authorization") == expected:
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        return self.end_headers()


@pytest.mark.fast
def test_a_repositorys_password_is_used_and_not_stored(tmp_path):
    source = repository(tmp_path / "source", {"a": ""})
    source.git("update-server-info")
    (tmp_path / "p/.asv").mkdir(parents=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://me:{SECRET}@127.0.0.1:{server.server_port}/source/.git"
    try:
        for _ in ("clone", "fetch"):
            git = open_repository(Project.find(tmp_path / "p"), address)
    finally:
        server.shutdown()
    assert git.commit("main") == source.git("rev-parse", "HEAD")
    assert not holding(SECRET, tmp_path / "p")
