"""Is a script's account right, and what does it cost?

    .venv/bin/python -m calibration.scripts SCRIPT [--python EXE] [--repeats 5]

The counts by other means are from JAX's log of compiles, and from its profiler's trace.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import monotonic

PROFILED = """
import runpy, sys, jax
options = jax.profiler.ProfileOptions()
options.python_tracer_level = 0
folder, *sys.argv = sys.argv[1:]
with jax.profiler.trace(folder, profiler_options=options):
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


def _seconds(*command: str) -> float:
    started = monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return monotonic() - started


def _counts_by_other_means(python: str, script: str, folder: str) -> tuple[int, int]:
    """Return the compiles, and the programs that ran, eager or not."""
    variables = os.environ | {"JAX_LOG_COMPILES": "1"}
    command = [python, "-c", PROFILED, folder, script]
    log = subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stderr
    (trace,) = Path(folder).rglob("*.trace.json.gz")
    events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    runs = sum(each.get("name", "").endswith("Executable::ExecutePrepare") for each in events)
    return log.count("Finished XLA compilation"), runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    python, script = arguments.python, arguments.script
    with tempfile.TemporaryDirectory() as folder:
        explained = python, "-m", "phasebench", "explain", script, f"--json={folder}/account.json"
        times = [(_seconds(python, script), _seconds(*explained)) for _ in range(arguments.repeats)]
        account = json.loads(Path(folder, "account.json").read_text())
        compiles, runs = _counts_by_other_means(python, script, folder)
    print(f"alone: {median(alone for alone, _ in times):.2f} s")
    print(f"explained ÷ alone: {median(ours / alone for alone, ours in times):.3f}")
    for kind in ("compiles", "waits", "eager"):
        print(f"{kind}: {sum(each['count'] for each in account[kind])}")
        for each in account[kind][:3]:
            print(f"  {each['line']}: {each['summary']} At most {each['saving']:.2f} s.")
    print(f"by other means: {compiles} compiles, and {runs} runs of eager and jitted programs")


if __name__ == "__main__":
    main()
