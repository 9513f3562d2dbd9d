"""What does our part of the site cost, on a generated history of the standard profile?

.venv/bin/python -m calibration.site_cost [COMMITS ...]
"""

import gzip
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from time import monotonic

from .generated import generate, make_repository

OURS = """
from pathlib import Path
from phasebench.project.layout import Project
from phasebench.report.site.build import write_pages
from phasebench.session.reporter import Reporter
project = Project.find(Path.cwd())
write_pages(project, Path("ours"), Reporter())
"""


def cost(folder: Path, *arguments: str) -> str:
    started = monotonic()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    wall, cpu = monotonic() - started, usage.ru_utime + usage.ru_stime
    return f"{wall:.0f} s ({cpu:.0f} s of CPU), {usage.ru_maxrss / 1024:,.0f} MiB"


def front_page_bytes(site: Path) -> int:
    loaded = re.findall(r'(?:src|href)="(static/[^"]+)"', (site / "index.html").read_text())
    return sum(
        len(gzip.compress((site / name).read_bytes(), 6)) for name in {"index.html", *loaded}
    )


def main() -> None:
    print("| commits | our pages | after one more | front page, gzipped | on disk |")
    for count in map(int, sys.argv[1:] or (100, 1000)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name, "project")
            commits = make_repository(folder, [f"Commit {number}" for number in range(count + 1)])
            generate(folder, commits[:-1], noise=0.05)
            ours = cost(folder, "-c", OURS)
            disk = sum(path.stat().st_size for path in (folder / "ours").rglob("*"))
            sizes = f"{front_page_bytes(folder / 'ours') / 1e3:.0f} kB | {disk / 1e6:.0f} MB"
            generate(folder, commits[-1:], noise=0.05)
            again = cost(folder, "-c", OURS)
            print(f"| {count:,} | {ours} | {again} | {sizes} |", flush=True)


if __name__ == "__main__":
    main()
