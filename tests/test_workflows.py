"""The workflows' own commands, on a clone as GitHub's checkout leaves it, against a mock API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from support import RECURRENCE, ROOT, SLOWER, SUITE, run, run_step, workflow

from phasebench.analysis.verdict import CellVerdict, Comparison, Shift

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
    assert writers == {("comment.yml", "comment"), ("history.yml", "save"), ("history.yml", "site")}
    # YAML reads the key `on` as true.
    assert workflow("history.yml")[True].keys() == {"push", "schedule", "workflow_dispatch"}


def test_both_jobs_measure_a_pull_request(checkout, tmp_path):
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
    event = {"pull_request": {"body": "$(touch ran)\r\nphasebench-accept: time_setup\r\n"}}

    done, summary = run_step("benchmark.yml", "measure", clone, event, STEP="paired")
    assert done.returncode == 1, done.stdout + done.stderr
    assert "| slower | `loops.Recurrence(numpy, 20000, fori_loop)` | steady" in summary
    assert "--accept=time_setup " in summary
    assert json.loads((clone / ".asv/reports/paired.json").read_text())["verdict"] == "regression"

    machine_file = {"HOME": str(tmp_path)}
    done, summary = run_step(
        "benchmark.yml", "measure", clone, event, STEP="continuous", **machine_file
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line for line in summary.splitlines() if "Recurrence" in line]
    assert len(rows) == 2
    assert any(row.startswith("| +") and "time_steady('numpy'" in row for row in rows)
    assert not (clone / "ran").exists()


class GitHub(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, content):
        self.send_response(status)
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
        end = int(query["page"]) * int(query["per_page"])
        return self.answer(200, found[end - int(query["per_page"]) : end])

    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != "Bearer writer":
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
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        # More than a page of comments, from someone who copies the marker.
        imitation = {"user": {"login": "someone"}, "body": "<!-- phasebench -->"}
        server.comments = [{"id": number} | imitation for number in range(120)]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def comment(github, folder, report, token="writer", sha=SHA):
    (folder / ".asv/reports").mkdir(parents=True, exist_ok=True)
    (folder / ".asv/reports/paired.json").write_text(report)
    origin = {"head_repository": {"owner": {"login": "fork"}}, "head_branch": "a&b #c"}
    return run_step(
        "comment.yml",
        "comment",
        folder,
        {"workflow_run": origin | {"head_sha": sha, "pull_requests": []}},
        GITHUB_API_URL=f"http://127.0.0.1:{github.server_port}",
        GITHUB_REPOSITORY="own/repo",
        GITHUB_TOKEN=token,
        no_proxy="127.0.0.1",
    )[0]


def report_of(change):
    finding = CellVerdict("a.B.time_steady", {"backend": "numpy"}, "steady", change)
    return json.dumps(Comparison("a", "b", cells=[finding]).to_json())


def test_a_fork_gets_one_comment_that_updates_itself(github, tmp_path):
    for report, expected in (
        (report_of(Shift.LOST), "regression: 1 lost"),
        (report_of(Shift.SAME), "pass: 1 same"),
        (report_of("<b>"), "no readable report"),
        ("[", "no readable report"),
    ):
        assert comment(github, tmp_path, report).returncode == 0
        assert len(github.comments) == 121
        assert expected in github.comments[-1]["body"]
    assert {entry["body"] for entry in github.comments[:-1]} == {"<!-- phasebench -->"}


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
        *("history.yml", "site", tmp_path),
        position=1,
        ACTIONS_ID_TOKEN_REQUEST_URL=f"{address}/identity",
        ACTIONS_ID_TOKEN_REQUEST_TOKEN="job",
        ARTIFACT_ID="12",
        RESULTS_COMMIT=SHA,
        GITHUB_API_URL=address,
        GITHUB_REPOSITORY="own/repo",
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
    history, benchmark = workflow("history.yml"), workflow("benchmark.yml")
    assert "vars.PHASEBENCH_PAGES == 'true'" in history["jobs"]["site"]["if"]
    assert "default_branch" in history["jobs"]["measure"]["if"]
    assert not {"main", "master"} & set(history[True]["push"]["branches"])
    assert "!= 'edited'" in benchmark["concurrency"]["cancel-in-progress"]
    assert "cancelled" not in workflow("comment.yml")["jobs"]["comment"]["if"]
    # Dependabot passes over a pin with such a marker.
    files = (ROOT / SUITE / "pins").glob("*.txt")
    assert not any("python_version" in file.read_text() for file in files)
