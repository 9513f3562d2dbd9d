"""`phasebench explain`: where the time of a script, or the time and memory of one cell, go."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from ..errors import UserError
from ..report.terminal import say
from ..script import launch
from ..script.watching import require_known_jax
from ..session.options import ExplainOptions
from .reports import Json, clear_reports, write_json


def _become_script(options: ExplainOptions, json: Json) -> NoReturn:
    """In a new interpreter, so that the script pays for its imports and gets its signals."""
    script = options.revision or ""
    if script.endswith(".ipynb"):
        raise UserError("In a notebook, put the cell's code under `with phasebench.explain():`.")
    if not Path(script).is_file():
        raise UserError(f"There is no script {script}. Give its path from this folder.")
    for_scripts = ("project", "revision", "passed_on", "here")
    if others := [
        name for name, given in vars(options).items() if given and name not in for_scripts
    ]:
        raise UserError(f"--{others[0]} is for a cell. Put the script's own options after --.")
    if json and Path(json).resolve() == Path(script).resolve():
        raise UserError("--json would overwrite the script. Name another file.")
    require_known_jax()
    clear_reports(json)
    command = [sys.executable, "-c", launch.COMMAND, json or "", script]
    os.execv(sys.executable, [*command, *options.passed_on])


def main(options: ExplainOptions = ExplainOptions(), *, json: Json = None) -> int:
    if (options.revision or "").endswith((".py", ".ipynb")) or options.passed_on:
        _become_script(options, json)
    # Only now, since a script would have to wait for them.
    from ..report.breakdown import print_breakdown
    from ..report.reporter import TerminalReporter
    from ..session.explain import explain

    clear_reports(json)
    found = explain(options, TerminalReporter())
    say(f"{found.cell.label}, on {found.threads} thread(s)", "italic")
    for note in found.notes:
        say(f"Note: {note}.", "yellow")
    print_breakdown(found.breakdown)
    if found.account:
        say(f"\nIts first calls, from cold:\n{found.account}")
    if found.files:
        say(f"\nThe program and its profiles are in {found.files}")
    if found.trace:
        say(f"To see its timeline, open https://ui.perfetto.dev, and drop {found.trace} on it.")
    about = {
        "format": 1,
        "benchmark": found.cell.benchmark,
        "params": found.cell.params,
        "commit": found.commit,
        "files": found.files,
        "notes": found.notes,
        "account": found.account.to_json() if found.account else None,
    }
    write_json(json, about | asdict(found.breakdown))
    return 0
