"""The consoles, and how quantities are written."""

import sys
from functools import cache

from rich.console import Console


def _console(stderr: bool) -> Console:
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    # Reasons and commit subjects are other people's text, so nothing is read as markup.
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=160 if piped else None
    )


out, err = _console(stderr=False), _console(stderr=True)


def plain(text: str) -> str:
    """Without the control characters that could rewrite a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def say(text: str = "", style: str | None = None, console: Console = out) -> None:
    console.print(plain(text), style=style, soft_wrap=True)


@cache
def warn(text: str) -> None:
    """Each warning is given once, however often its cause is met."""
    say(text, "yellow", err)


def factor(value: float) -> str:
    if 100 <= value < 1e6:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.1 <= value < 100 else f"{value:.2g}"


def times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 2 else 1 if ratio < 10 else 0}f}×"


def quantity(value: float, unit: str = "seconds") -> str:
    if unit == "bytes":
        return f"{value / 2**20:,.0f} MiB"
    if unit != "seconds":
        return f"{value:.1e}"
    value = float(f"{value:.3g}")
    scales = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    name, scale = next((pair for pair in scales if value >= pair[1]), ("ns", 1e-9))
    scaled = value / scale
    return f"{scaled:,.{2 if scaled < 9.995 else 1 if scaled < 99.95 else 0}f} {name}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"
