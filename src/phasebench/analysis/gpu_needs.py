"""What a program needs of a GPU, in words, from the facts that its result stores."""

from collections.abc import Mapping
from typing import Any

from ..model.units import quantity

# Unless XLA_PYTHON_CLIENT_MEM_FRACTION gives it more, JAX uses no more of a card than this.
USUAL_SHARE = 0.75


def _size(number: float) -> str:
    return quantity(number, "bytes")


def fit_in_words(facts: Mapping[str, Any]) -> str:
    gpus = (
        f"each of {facts['gpus']} {facts['gpu']}s" if facts["gpus"] > 1 else f"one {facts['gpu']}"
    )
    verb = "fits" if facts["fits"] else "does not fit"
    words = f"It {verb}: it needs {_size(facts['peak'])} on {gpus}, of {_size(facts['capacity'])}."
    if facts["fits"] and facts["peak"] > USUAL_SHARE * facts["capacity"]:
        words += f" Raise XLA_PYTHON_CLIENT_MEM_FRACTION, as JAX takes {USUAL_SHARE:.0%} of a card."
    return words


def needs_in_words(facts: Mapping[str, Any]) -> list[str]:
    sizes = {name: _size(size) for name, size in facts["buffers"].items()}
    collectives = [
        f"{own['count']:,} {kind}{'s' if own['count'] > 1 else ''} of {_size(own['bytes'])}"
        for kind, own in facts["collectives"].items()
    ]
    return [
        fit_in_words(facts),
        f"Arguments take {sizes['arguments']} and temporaries {sizes['temporary']}. Outputs take "
        f"{sizes['outputs']}, of which {sizes['aliased']} reuses donated arguments.",
        f"It has {facts['kernels']:,} kernel(s), and {', '.join(collectives) or 'no collective'}.",
    ]
