"""How often do `phasebench bisect` and `asv find` name a 10% step among 64 commits?

.venv/bin/python -m calibration.bisection FOLDER
"""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path
from statistics import median
from time import monotonic

from phasebench.project.git import Git

from . import plain_asv
from .verdicts import NAMES, commit_units, make_clone, pattern, units_per_call

COMMITS, SEARCHES = 64, 10


def _bisect(git: Git, bench: str) -> str:
    report = git.root / ".git" / "report.json"
    command = [sys.executable, "-m", "phasebench", "bisect", "untouched", "HEAD"]
    report.unlink(missing_ok=True)
    subprocess.run([*command, "-b", bench, f"--json={report}"], cwd=git.root, stdout=sys.stderr)
    return str(json.loads(report.read_text())["commit"])


def _asv_find(git: Git, bench: str) -> str:
    asv = plain_asv.command(git.root / ".git/machines.json")
    subprocess.run([*asv, "machine", "--yes"], check=True, capture_output=True)
    path = plain_asv.search_path()
    command = [*asv, "find", "untouched..HEAD", bench]
    said = subprocess.check_output(
        command, cwd=git.root, env=os.environ | {"PATH": path}, text=True
    )
    return "".join(re.findall(r"Greatest regression found: (\w+)", said)) or "none"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    git, units = make_clone(folder), units_per_call(folder)
    tools = {"`phasebench bisect`": _bisect, "`asv find`": _asv_find}
    outcomes: dict[str, list[tuple[bool, float]]] = {name: [] for name in tools}
    for index in range(SEARCHES):
        name, place = NAMES[index % len(NAMES)], random.Random(index).randrange(1, COMMITS)
        git("checkout", "--quiet", "--detach", "untouched")
        commits = [
            # An entry that no cell reads makes each commit differ.
            commit_units(git, {"number": n, name: round(units[name] / 10) * (n >= place)})
            for n in range(COMMITS)
        ]
        for tool, search in tools.items():
            started, named = monotonic(), search(git, pattern(name, "time_steady"))
            outcomes[tool].append((commits[place].startswith(named), monotonic() - started))
            print(name, tool, outcomes[tool][-1], file=sys.stderr, flush=True)
    print("| | names the commit | median time | longest |\n|---|--:|--:|--:|")
    for tool, own in outcomes.items():
        hits, times = zip(*own, strict=True)
        print(
            f"| {tool} | {sum(hits)} of {SEARCHES} | {median(times):.0f} s | {max(times):.0f} s |"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
