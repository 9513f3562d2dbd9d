"""The workflows' own commands, on a clone as GitHub's checkout leaves it, against a mock API."""

import json
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import yaml
from support import (
    RECURRENCE,
    ROOT,
    SLOWER,
    SUITE,
    repository,
    require_program,
    run,
    run_step,
    workflow,
    workload_project,
)

from phasebench.analysis.verdict import CellVerdict, Comparison, Shift
from phasebench.project.starter.workflows import (
    CACHE,
    CHECK,
    COMMENT,
    HISTORY,
    Workflows,
    project_python,
)

SOURCE = "git+https://host.invalid/phasebench@1"
SHA = "f" * 40


def test_only_jobs_that_measure_nothing_can_write_and_no_shell_sees_an_expression():
    writers = set()
    for file in (ROOT / ".github/workflows").iterdir():
        content = workflow(file.name)
        for name, job in content["jobs"].items():
            if "write" in job.get("permissions", content["permissions"]).values():
                writers.add((file.name, name))
            assert not any("${{" in step.get("run", "") for step in job["steps"])
            refs = {step.get("with", {}).get("ref") for step in job["steps"]}
            assert refs <= {None, "${{ github.ref_name }}"}
    assert writers == {(COMMENT, "comment"), (HISTORY, "save"), (HISTORY, "site")}
    # YAML reads the key `on` as true.
    assert workflow(HISTORY)[True].keys() == {"push", "schedule", "workflow_dispatch"}


@pytest.mark.fast
def test_this_repository_has_the_workflows_that_init_writes():
    own = Workflows(
        "python -m pip install --editable .", ["3.11", "3.13", "3.12"], from_checkout=True
    )
    for name in (CHECK, COMMENT, CACHE, HISTORY):
        assert (ROOT / ".github/workflows" / name).read_text() == own.render(name)


def written(project):
    return {file.name: file.read_text() for file in project.path.glob(".github/workflows/*")}


def test_init_writes_one_short_check_that_a_fork_can_run(tmp_path):
    project = repository(tmp_path, {".python-version": "3.13.1\r\n"})
    assert project.phasebench("init", "--no-ci").returncode == 0 and not written(project)
    assert "init --source git+" in project.phasebench("init").stderr
    assert project.phasebench("init", f"--source={SOURCE}").stderr == ""
    texts = written(project)
    assert texts.keys() == {CHECK, COMMENT, CACHE} and len(texts[CHECK].splitlines()) <= 30
    assert all(f"install {SOURCE}\n" in text and "vars." not in text for text in texts.values())
    check = yaml.safe_load(texts[CHECK])
    assert check[True] == ["pull_request", "merge_group"] and list(check["jobs"]) == ["phasebench"]
    assert 'python-version: "3.13"' in texts[CHECK]
    assert yaml.safe_load(texts[COMMENT])[True]["workflow_run"]["workflows"] == [check["name"]]


def test_the_linters_pass_every_workflow(tmp_path):
    require_program("actionlint")
    project = repository(tmp_path, {".gitattributes": "*.bin filter=lfs\n", ".gitmodules": ""})
    project.phasebench("init", f"--source={SOURCE}", "--shards=3", "--history")
    assert len(written(project)) == 4
    for name in (CHECK, HISTORY):
        assert all(each in written(project)[name] for each in ("lfs fetch", "submodules: rec"))
    zizmor = Path(sys.executable).with_name("zizmor")
    for root in (ROOT, tmp_path):
        files = sorted(root.glob(".github/workflows/*"))
        for command in (["actionlint", *files], [zizmor, "--offline", ".github"]):
            done = run(*command, cwd=root)
            assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.fast
@pytest.mark.parametrize(
    ("pyproject", "version"),
    [
        ('project.requires-python = ">=3.9"', "3.12"),
        ('project.requires-python = ">=3.13.2"', "3.13"),
        ('project.requires-python = ">=3.9,<3.12"', "3.11"),
        ('tool.poetry.dependencies.python = "^3.13"', "3.13"),
        ('tool.poetry.dependencies.python = "~3.11.4"', "3.11"),
    ],
)
def test_the_workflows_python_is_one_that_the_project_allows(tmp_path, pyproject, version):
    (tmp_path / "pyproject.toml").write_text(pyproject)
    assert project_python([tmp_path], "3.12") == version


def test_shards_in_a_merge_queue_make_one_verdict_on_all_its_commits(tmp_path):
    program = (
        "\n        import state\n        assert state.WORKS or self.n == 1\n        return np.sum"
    )
    settings = '[tool.phasebench]\nbench = "peakmem"\n'
    files = {"state.py": "WORKS = True\n", "pyproject.toml": settings}
    project = workload_project(tmp_path, "n=[1, 2]", files=files, program=program)
    shutil.rmtree(tmp_path / ".github")
    project.phasebench("init", f"--source={SOURCE}", "--shards=2")
    event = {"merge_group": {"base_sha": project.commit("Shards")}}
    project.edit("state.py", "True", "False")
    project.commit("Broken")
    project.commit("Last in the queue")

    def step(job, **variables):
        return run_step(CHECK, job, tmp_path, event, root=tmp_path, **variables)

    step("shard", SHARD="1/2")
    done, summary = step("phasebench")
    assert done.returncode == 2 and "Missing: shard 2" in summary
    step("shard", SHARD="2/2")
    done, summary = step("phasebench")
    assert done.returncode == 1 and "regression: 1 lost." in summary


def test_both_jobs_measure_a_pull_request(checkout, tmp_path):
    with (checkout.path / "pyproject.toml").open("a") as settings:
        settings.write("\n[tool.phasebench]\nbudget = 10\n")
    checkout.pin_numpy_alone()
    checkout.git("checkout", "-B", "topic")
    checkout.edit(RECURRENCE, *SLOWER)
    checkout.commit("$(touch ran) `touch ran`")
    checkout.git("checkout", "--detach", "main")
    checkout.git("merge", "--no-ff", "--no-edit", "topic")
    checkout.git("update-ref", "refs/pull/1/merge", "HEAD")
    clone = tmp_path / "clone"
    clone.mkdir()
    for arguments in (
        ["init"],
        [
            "fetch",
            "--depth=2",
            checkout.path.as_uri(),
            "refs/pull/1/merge:refs/remotes/pull/1/merge",
        ],
        ["checkout", "--force", "refs/remotes/pull/1/merge"],
    ):
        assert run("git", *arguments, cwd=clone).returncode == 0
    event = {"pull_request": {"body": "$(touch ran)\r\nphasebench-accept: .\r\n"}}

    done, summary = run_step(CHECK, "phasebench", clone, event)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "| slower | `loops.Recurrence(numpy, 2000, fori_loop)` | steady" in summary
    assert re.search(rf"\(https://host.invalid/own/repo/blob/\w+/{RECURRENCE}#L\d+\)", summary)
    assert json.loads((clone / ".asv/reports/report.json").read_text())["verdict"] == "regression"

    machine_file = {"HOME": str(tmp_path)}
    done, summary = run_step("asv.yml", "continuous", clone, event, **machine_file)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line for line in summary.splitlines() if line.startswith("|") and "Recurrence" in line]
    assert len(rows) == 2
    assert any(row.startswith("| +") and "time_steady('numpy'" in row for row in rows)
    assert not (clone / "ran").exists()


class GitHub(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, content, following=""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if following:
            self.send_header("Link", f'<{following}>; rel="next"')
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        query = {name: value for name, (value,) in parse_qs(url.query).items()}
        if url.path == "/identity":
            return self.answer(200, {"value": f"for {self.headers['Authorization']}"})
        if url.path == f"/repos/own/repo/pages/deployments/{SHA}":
            return self.answer(200, {"status": self.server.deployment_status})
        if url.path == "/repos/own/repo/pulls":
            found = [{"number": 7, "head": {"sha": SHA}}] * (query["head"] == "fork:a&b #c")
        else:
            assert url.path == "/repos/own/repo/issues/7/comments"
            found = self.server.comments
        page = int(query.get("page", 1))
        following = (
            f"http://{self.headers['Host']}{url.path}?{urlencode(query | {'page': page + 1})}"
        )
        more = following if len(found) > 100 * page else ""
        return self.answer(200, found[100 * (page - 1) : 100 * page], more)

    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != "token writer":
            return self.answer(403, {"message": "Resource not accessible by integration"})
        if self.path == "/repos/own/repo/pages/deployments":
            self.server.deployment = content
            return self.answer(200, {"id": content["pages_build_version"], "page_url": "the page"})
        comments = self.server.comments
        if self.command == "PATCH":
            comments[int(self.path.removeprefix("/repos/own/repo/issues/comments/"))] |= content
        else:
            comments.append(
                {"id": len(comments), "user": {"login": "github-actions[bot]"}} | content
            )
        return self.answer(200, {})

    do_PATCH = do_POST


@pytest.fixture
def github(monkeypatch):
    require_program("gh")
    monkeypatch.setenv("GH_NO_UPDATE_NOTIFIER", "1")
    monkeypatch.setenv("GH_TELEMETRY", "false")
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        # More than a page of comments, from someone who copies the marker.
        imitation = {"user": {"login": "someone"}, "body": "<!-- phasebench -->"}
        server.comments = [{"id": number} | imitation for number in range(120)]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def comment(github, folder, report, token="writer", sha=SHA, conclusion="failure"):
    (folder / ".asv/reports").mkdir(parents=True, exist_ok=True)
    (folder / ".asv/reports/report.json").write_text(report)
    origin = {"head_repository": {"owner": {"login": "fork"}}, "head_branch": "a&b #c"}
    return run_step(
        COMMENT,
        "comment",
        folder,
        {"workflow_run": origin | {"head_sha": sha, "id": 9, "conclusion": conclusion}},
        GITHUB_API_URL=f"http://127.0.0.1:{github.server_port}",
        GITHUB_TOKEN=token,
        no_proxy="127.0.0.1",
    )[0]


def report_of(change):
    finding = CellVerdict("a.B.time_steady", {"backend": "numpy"}, "steady", change)
    return json.dumps(Comparison("a", "b", cells=[finding]).to_json())


def test_a_fork_gets_one_comment_that_updates_itself(github, tmp_path):
    for report, expected in (
        (report_of(Shift.LOST), "regression: 1 lost"),
        (report_of(Shift.SAME), "pass: the benchmark is not slower"),
        (report_of("<b>"), "no readable report"),
        ("[", "no readable report"),
    ):
        assert comment(github, tmp_path, report).returncode == 0
        assert len(github.comments) == 121
        assert expected in github.comments[-1]["body"]
    assert {entry["body"] for entry in github.comments[:-1]} == {"<!-- phasebench -->"}


def test_a_pass_is_two_lines_and_a_run_that_did_not_end_is_no_failure(github, tmp_path):
    assert comment(github, tmp_path, "", conclusion="action_required").returncode == 0
    assert len(github.comments) == 120
    comment(github, tmp_path, "", conclusion="cancelled")
    assert "no verdict yet" in github.comments[-1]["body"]
    comment(github, tmp_path, report_of(Shift.SAME), conclusion="success")
    _marker, *lines = filter(None, github.comments[-1]["body"].splitlines())
    assert len(lines) == 2 and "(https://host.invalid/own/repo/actions/runs/9)" in lines[1]


def test_a_403_is_a_warning(github, tmp_path):
    done = comment(github, tmp_path, report_of(Shift.SAME), token="reader")
    assert done.returncode == 0
    assert done.stdout.startswith("::warning::GitHub refused the comment (403)")
    assert len(github.comments) == 120


def test_an_outdated_run_posts_nothing(github, tmp_path):
    assert comment(github, tmp_path, report_of(Shift.SAME), sha="0" * 40).returncode == 0
    assert len(github.comments) == 120


@pytest.mark.parametrize(
    ("token", "status", "said"),
    [
        ("writer", "succeed", ""),
        ("writer", "deployment_content_failed", "ended as deployment_content_failed"),
        ("reader", "", "Check that the repository's Pages source"),
    ],
)
def test_a_deployment_is_named_after_the_results(github, tmp_path, token, status, said):
    github.deployment_status, address = status, f"http://127.0.0.1:{github.server_port}"
    done, _ = run_step(
        *(HISTORY, "site", tmp_path),
        position=1,
        ACTIONS_ID_TOKEN_REQUEST_URL=f"{address}/identity",
        ACTIONS_ID_TOKEN_REQUEST_TOKEN="job",
        ARTIFACT_ID="12",
        RESULTS_COMMIT=SHA,
        GITHUB_API_URL=address,
        GITHUB_TOKEN=token,
        GITHUB_OUTPUT=str(tmp_path / "output"),
        no_proxy="127.0.0.1",
    )
    assert done.returncode == (2 if said else 0) and said in done.stderr
    if not said:
        asked = {"artifact_id": 12, "pages_build_version": SHA, "oidc_token": "for Bearer job"}
        assert github.deployment == asked
        assert (tmp_path / "output").read_text() == "page_url=the page\n"


def test_publishing_is_opt_in_and_no_branch_is_assumed_and_no_verdict_goes_stale():
    history = workflow(HISTORY)
    assert "vars.PHASEBENCH_PAGES == 'true'" in history["jobs"]["site"]["if"]
    assert "default_branch" in history["jobs"]["measure"]["if"]
    assert not {"main", "master"} & set(history[True]["push"]["branches"])
    assert "cancelled" not in workflow(COMMENT)["jobs"]["comment"]["if"]
    # Dependabot passes over a pin with such a marker.
    files = (ROOT / SUITE / "pins").glob("*.txt")
    assert not any("python_version" in file.read_text() for file in files)
