"""The consoles."""

import sys

from rich.console import Console

from ..model.redaction import without_secrets


def _console(stderr: bool) -> Console:
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    # Reasons and commit subjects are other people's text, so nothing is read as markup.
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=160 if piped else None
    )


out, err = _console(stderr=False), _console(stderr=True)


def plain(text: str) -> str:
    """Return the text without secrets, or the control characters that could rewrite a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in without_secrets(text))


def say(text: str = "", style: str | None = None, console: Console = out) -> None:
    console.print(plain(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    say(text, "yellow", err)
