"""Posts the check's report as one comment that updates itself.

This runs with a write token, from the default branch. The report was made by the pull request's
code, so it is only data: the comment is written afresh from its JSON, and GitHub, not the
artifact, says which pull request gets it.
"""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from ..analysis.verdict import Comparison
from ..report.markdown import Hosted, comment
from ..results.files import read_json
from . import github
from .runner import REPORT, event, hosted

MARKER = "<!-- phasebench -->"
AUTHOR = "github-actions[bot]"
LARGEST_REPORT = 5 * 2**20
# A run that ends so has not begun to measure: it waits for approval, or was never due.
NOT_BEGUN = ("action_required", "skipped", "stale")


def _report(run: dict[str, Any], pages: Hosted) -> str:
    """Without a verdict something is still said, or the previous commit's would stand."""
    if run["conclusion"] == "cancelled":
        return "**phasebench has no verdict yet.** Its run was cancelled, or ran out of time.\n"
    # The file may be missing, or hold anything at all.
    with suppress(Exception):
        if REPORT.stat().st_size <= LARGEST_REPORT:
            return comment(Comparison.from_json(read_json(REPORT)), pages)
    return "**phasebench error: the check left no readable report.** Its log says why.\n"


def _is_ours(entry: dict[str, Any]) -> bool:
    return (entry["user"] or {}).get("login") == AUTHOR and entry["body"].startswith(MARKER)


def _post(run: dict[str, Any]) -> None:
    # The event lists no pull request that comes from a fork.
    head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
    pulls = github.listed(f"pulls?{urlencode({'head': head})}")
    pulls = [pull for pull in pulls if pull["head"]["sha"] == run["head_sha"]]
    if not pulls:
        print("No open pull request is at this commit any more, so there is nothing to post.")
    pages = hosted(run["id"])
    footer = f"For commit {run['head_sha']}. [The run]({pages.run}) has the whole report."
    content = {"body": f"{MARKER}\n{_report(run, pages)}\n{footer}"}
    for pull in pulls:
        comments = f"issues/{pull['number']}/comments"
        if earlier := next(filter(_is_ours, github.listed(comments)), None):
            github.send("PATCH", f"issues/comments/{earlier['id']}", content)
        else:
            github.send("POST", comments, content)


def post() -> int:
    run = event()["workflow_run"]
    if run["conclusion"] in NOT_BEGUN:
        print("The check has not run yet, so there is nothing to post.")
        return 0
    try:
        _post(run)
    except github.Refused:
        print(
            "::warning::GitHub refused the comment (403). The report is in the job summary. "
            "To get comments, let this workflow's token write to pull requests."
        )
    return 0
