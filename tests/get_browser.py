"""Finds Chromium for the site's tests. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

# The first draws no window of its own, which saves a third of the time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
OWN = Path(sys.prefix, "browsers")


def find_browser():
    on_path = next(filter(None, map(shutil.which, NAMES)), None)
    own = next(OWN.glob("*/*/chrome-headless-shell"), None)
    return os.environ.get("CHROMIUM") or on_path or own


def _from_playwright():
    print(f"No Chromium was found, so Playwright's is downloaded into {OWN}.", flush=True)
    command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    variables = os.environ | {"PLAYWRIGHT_BROWSERS_PATH": str(OWN)}
    with suppress(subprocess.SubprocessError):
        subprocess.run(command, env=variables, capture_output=True, timeout=300, check=True)
        # It needs libraries that a bare system lacks.
        subprocess.run([find_browser() or "false", "--version"], capture_output=True, check=True)
        return
    shutil.rmtree(OWN, ignore_errors=True)


def _from_apt():
    print(
        "That did not work here, so Chromium is installed with apt, which needs root.", flush=True
    )
    apt = ["sudo"] * bool(os.geteuid()) + ["apt-get", "-qq"]
    with suppress(OSError, subprocess.SubprocessError):
        for step in (["update"], ["install", "--yes", "--no-install-recommends", NAMES[0]]):
            subprocess.run([*apt, *step], stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    for install in (_from_playwright, _from_apt):
        if not find_browser():
            install()
    if not find_browser():
        sys.exit("The site's tests need Chromium. Install it, or set CHROMIUM to its path.")
