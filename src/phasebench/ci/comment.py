"""Posts the paired report as one comment that updates itself.

This runs with a write token, from the default branch. The report was made by the pull request's
code, so it is only data: the comment is written afresh from its JSON, and GitHub, not the
artifact, says which pull request gets it.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode

from ..analysis.verdict import Comparison
from ..errors import UserError
from ..report.comparison import markdown
from .github import api
from .runner import PAIRED_JSON, event

MARKER = "<!-- phasebench -->"
AUTHOR = "github-actions[bot]"
PAGE = 100
LARGEST_REPORT = 5 * 2**20


def _listed(path: str, **query: str) -> Iterator[Any]:
    for page in count(1):
        items = api("GET", f"{path}?{urlencode({**query, 'per_page': PAGE, 'page': page})}")
        yield from items
        if len(items) < PAGE:
            return


def _report() -> str:
    # The file may be missing, or hold anything at all.
    with suppress(Exception):
        if PAIRED_JSON.stat().st_size <= LARGEST_REPORT:
            return markdown(Comparison.from_json(json.loads(PAIRED_JSON.read_bytes())))
    # Or the previous commit's verdict would stand.
    return (
        "**phasebench error: the paired job left no readable report.** "
        "It failed, timed out or was cancelled, and its log says which.\n"
    )


def _post(run: dict[str, Any]) -> None:
    # The event lists no pull request that comes from a fork.
    head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
    pulls = [pull for pull in _listed("pulls", head=head) if pull["head"]["sha"] == run["head_sha"]]
    if not pulls:
        print("No open pull request is at this commit any more, so there is nothing to post.")
    content = {"body": f"{MARKER}\n{_report()}\nFor commit {run['head_sha']}."}
    for pull in pulls:
        comments = f"issues/{pull['number']}/comments"
        for comment in _listed(comments):
            if (comment["user"] or {}).get("login") == AUTHOR and comment["body"].startswith(
                MARKER
            ):
                api("PATCH", f"issues/comments/{comment['id']}", content)
                break
        else:
            api("POST", comments, content)


def post() -> int:
    try:
        _post(event()["workflow_run"])
    except HTTPError as error:
        if error.code != 403:
            raise UserError(f"GitHub answered {error.code}. Run this job again.") from None
        print(
            "::warning::GitHub refused the comment (403). The report is in the job summary. "
            "To get comments, let this workflow's token write to pull requests."
        )
    except (URLError, TimeoutError) as error:
        raise UserError(f"GitHub could not be reached: {error}. Run this job again.") from None
    return 0
