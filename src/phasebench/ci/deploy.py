"""Deploys the uploaded site to GitHub Pages.

GitHub's own action names a deployment after the commit, and Pages can ignore a second one of the
same name. A scheduled run has new results for the same commit, so it is named after those.
"""

import json
import time
from urllib.error import URLError
from urllib.request import Request, urlopen

from ..errors import UserError
from . import github
from .runner import set_output, variable

LONGEST_WAIT, PAUSE = 600, 3
FAILURES = ("failed", "error", "cancelled", "lost")


def _identity_token() -> str:
    """The runner's own service gives it, which is no part of the API that `gh` speaks."""
    request = Request(variable("ACTIONS_ID_TOKEN_REQUEST_URL"))
    token = variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urlopen(request, timeout=30) as response:
        return str(json.load(response)["value"])


def _deploy() -> None:
    request = {
        "artifact_id": int(variable("ARTIFACT_ID")),
        "pages_build_version": (version := variable("RESULTS_COMMIT")),
        "oidc_token": _identity_token(),
    }
    begun = github.send("POST", "pages/deployments", request)
    deadline = time.monotonic() + LONGEST_WAIT
    set_output("page_url", begun["page_url"])
    path = f"pages/deployments/{begun.get('id') or version}"
    while (status := github.get(path)["status"]) != "succeed":
        # The one error that GitHub tries again by itself.
        failed = status.endswith(FAILURES) and status != "deployment_attempt_error"
        if failed or time.monotonic() > deadline:
            raise UserError(f"The deployment ended as {status}. Run this job again.")
        time.sleep(PAUSE)


def deploy() -> int:
    try:
        _deploy()
    except (github.Refused, URLError, TimeoutError) as error:
        raise UserError(
            "GitHub did not deploy the site. Check that the repository's Pages source is GitHub "
            f"Actions. {error}"
        ) from None
    return 0
