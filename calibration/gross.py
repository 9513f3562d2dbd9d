"""Does `compare` settle a twofold slowdown quickly, idle and beside two busy loops?

.venv/bin/python -m calibration.gross FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from time import monotonic

from .load import busy_loops
from .verdicts import NAMES, commit_units, make_clone, pattern, units_per_call

COMPARISONS = 20


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    git, units = make_clone(folder), units_per_call(folder)
    git("checkout", "--quiet", "--detach", "untouched")
    commit_units(git, {name: round(units[name]) for name in NAMES})
    report = folder / "report.json"
    command = [sys.executable, "-m", "phasebench", "compare", "untouched", "HEAD", "--budget=20"]
    print("| load | `slower` | median ratio | median time | longest |\n|---|--:|--:|--:|--:|")
    for load, loops in {"idle": 0, "two busy loops": 2}.items():
        cells, times = [], []
        with busy_loops(loops):
            for index in range(COMPARISONS):
                bench, started = pattern(NAMES[index % len(NAMES)], "time_steady"), monotonic()
                options = [f"--bench={bench}", f"--json={report}"]
                subprocess.run([*command, *options], cwd=git.root, capture_output=True)
                times.append(monotonic() - started)
                cells += json.loads(report.read_text())["cells"]
        caught = sum(cell["change"] == "slower" for cell in cells)
        ratio = median(cell["ratio"] for cell in cells if cell["ratio"])
        seconds = f"{median(times):.1f} s | {max(times):.1f} s"
        print(f"| {load} | {caught} of {COMPARISONS} | {ratio:.2f} | {seconds} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
