"""How quantities are written."""


def factor(value: float) -> str:
    if 100 <= value < 1e6:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.1 <= value < 100 else f"{value:.2g}"


def times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 2 else 1 if ratio < 10 else 0}f}×"


def _size(value: float) -> str:
    if value < 2**10:
        return f"{value:,.0f} B"
    name, scaled = ("KiB", value / 2**10) if value < 2**20 else ("MiB", value / 2**20)
    return f"{scaled:,.{1 if scaled < 9.95 else 0}f} {name}"


def quantity(value: float, unit: str = "seconds") -> str:
    if unit == "bytes":
        return _size(value)
    if unit == "error":
        return f"{value:.1e}"
    if unit != "seconds":
        number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return number if unit in ("", "unit") else f"{number} {unit}"
    value = float(f"{value:.3g}")
    scales = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    name, scale = next((pair for pair in scales if value >= pair[1]), ("ns", 1e-9))
    scaled = value / scale
    return f"{scaled:,.{2 if scaled < 9.995 else 1 if scaled < 99.95 else 0}f} {name}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"
