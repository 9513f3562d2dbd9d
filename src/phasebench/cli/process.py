"""Sets the process up for a command, and turns whatever ends it into a message and an exit code."""

import codecs
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from ..errors import ON_WINDOWS, UserError
from ..report.terminal import err, say

# An exception that nobody caught would exit with 1, which means a regression.
COULD_NOT_ANSWER = 2
OUR_FAULT = "This is a fault in phasebench, and says nothing about your code. Please report it."
IN_ASCII = {"µ": "u", "×": "x", "→": "->", "“": '"', "”": '"', "…": "..."}


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    unwritable = error.object[error.start : error.end]
    return "".join(IN_ASCII.get(each) or ascii(each)[1:-1] for each in unwritable), error.end


def _set_up() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    codecs.register_error("phasebench", _spell_in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="phasebench")


def exit_code_of(command: Callable[[], int]) -> int:
    if sys.platform == "win32":
        print(ON_WINDOWS, file=sys.stderr)
        return COULD_NOT_ANSWER
    _set_up()
    try:
        return command()
    except UserError as error:
        message = str(error)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return COULD_NOT_ANSWER
    except OSError as error:
        message = f"{error}. Check the folder's permissions and free space."
    except KeyboardInterrupt:
        message = "interrupted. Whatever was saved is kept."
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        message = f"{type(error).__name__}: {error} (through {places}). {OUR_FAULT}"
    say(f"phasebench: {message}", "red", err)
    return COULD_NOT_ANSWER
