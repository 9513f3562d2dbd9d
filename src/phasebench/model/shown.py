"""How a result shows in a terminal and in a notebook."""

import re
from collections.abc import Sequence
from html import escape

# It is part of the text of many objects, and differs from process to process.
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
Rows = Sequence[Sequence[str]]


def _as_text(lead: str, rows: Rows, notes: Sequence[str]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([lead, *(f"  {line}" for line in (*table, *notes))])


def _as_html(lead: str, rows: Rows, notes: Sequence[str]) -> str:
    cells = (
        "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row)
        for index, row in enumerate(rows)
        for tag in ["td" if index else "th"]
    )
    table = f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>" if rows else ""
    return f"<p><b>{escape(lead)}</b></p>{table}" + "".join(f"<p>{escape(n)}</p>" for n in notes)


class Shown:
    def _content(self) -> tuple[str, Rows, Sequence[str]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return _as_text(*self._content())

    def _repr_html_(self) -> str:
        return _as_html(*self._content())
