"""Reads a number that the user's own code gives."""

import math
from contextlib import suppress
from typing import Any

from ..errors import CellError, Status


def as_number(name: str, value: Any) -> float:
    with suppress(TypeError, ValueError):
        if not isinstance(value, str) and math.isfinite(float(value)):
            return float(value)
    raise CellError(Status.FAILED, f"{name} must return one finite number, not {value!r:.80}")
