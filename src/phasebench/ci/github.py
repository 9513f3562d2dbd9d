"""Requests to GitHub's API, for the repository that the workflow runs in."""

import json
from typing import Any
from urllib.request import Request, urlopen

from .runner import variable


def fetch(method: str, address: str, token: str, content: Any = None) -> Any:
    request = Request(
        address,
        data=json.dumps(content).encode() if content else None,
        method=method,
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
    )
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def api(method: str, path: str, content: Any = None) -> Any:
    address = f"{variable('GITHUB_API_URL')}/repos/{variable('GITHUB_REPOSITORY')}/{path}"
    return fetch(method, address, variable("GITHUB_TOKEN"), content)
