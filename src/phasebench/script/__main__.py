"""Runs a script as `python SCRIPT` would, and then prints its account.

Its arguments are the file for the JSON, which may be empty, the script, and the script's own.
"""

import json
import os
import runpy
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from .account import Account
from .watching import watching

COULD_NOT_ANSWER = 2


def _ending(error: BaseException, script: str) -> str:
    """Report it as Python would, and return how it ended the script, unless that was well."""
    if isinstance(error, KeyboardInterrupt):
        return "was interrupted"
    if isinstance(error, SystemExit):
        if isinstance(error.code, str):
            print(error.code, file=sys.stderr)
        return f"exited with {error.code!r}" if error.code else ""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != script:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    return f"raised {type(error).__name__}"


def main() -> int:
    _, report, *sys.argv = sys.argv
    # The script may change the folder, fork, or redirect what is printed.
    report, script, process = report and str(Path(report).absolute()), sys.argv[0], os.getpid()
    sys.path.insert(0, str(Path(script).resolve().parent))
    script, account, ending = str(Path(script).absolute()), Account(), ""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with watching(account):
            runpy.run_path(script, run_name="__main__")
    except BaseException as error:
        if os.getpid() != process:
            raise
        ending = _ending(error, script)
    if os.getpid() != process:
        return 0
    if ending:
        account.notes.append(f"The script {ending}, so this is the account until then.")
    if report:
        Path(report).write_text(json.dumps(account.to_json(), indent=1) + "\n")
    with suppress(ValueError):
        sys.stdout.flush()
    with os.fdopen(1, "w", errors="replace", closefd=False) as terminal:
        print(f"\n{account}", file=terminal)
    return COULD_NOT_ANSWER if ending else 0


if __name__ == "__main__":
    sys.exit(main())
