"""Deploys the uploaded site to GitHub Pages.

GitHub's own action names a deployment after the commit, and Pages can ignore a second one of the
same name. A scheduled run has new results for the same commit, so it is named after those.
"""

import time
from urllib.error import URLError

from ..errors import UserError
from .github import api, fetch
from .runner import set_output, variable

LONGEST_WAIT, PAUSE = 600, 3
FAILURES = ("failed", "error", "cancelled", "lost")


def _deploy() -> None:
    address, token = (variable(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
    request = {
        "artifact_id": int(variable("ARTIFACT_ID")),
        "pages_build_version": (version := variable("RESULTS_COMMIT")),
        "oidc_token": fetch("GET", address, token)["value"],
    }
    begun, deadline = api("POST", "pages/deployments", request), time.monotonic() + LONGEST_WAIT
    set_output("page_url", begun["page_url"])
    path = f"pages/deployments/{begun.get('id') or version}"
    while (status := api("GET", path)["status"]) != "succeed":
        # The one error that GitHub tries again by itself.
        failed = status.endswith(FAILURES) and status != "deployment_attempt_error"
        if failed or time.monotonic() > deadline:
            raise UserError(f"The deployment ended as {status}. Run this job again.")
        time.sleep(PAUSE)


def deploy() -> int:
    try:
        _deploy()
    except (URLError, TimeoutError) as error:
        raise UserError(
            f"GitHub did not deploy the site: {error}. Check that the repository's Pages source "
            "is GitHub Actions, and run this job again."
        ) from None
    return 0
