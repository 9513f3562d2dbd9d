"""A result as a flat row."""

from typing import Any

from .result import Result

Record = dict[str, Any]
COLUMNS = (
    *("commit", "date", "machine", "workload", "phase", "backend", "params"),
    *("value", "unit", "low", "high", "status", "reason"),
    *("history", "subject", "environment", "benchmark", "version", "samples", "superseded"),
    *("method_version", "notes", "inputs", "throughput"),
)


def row(result: Result, **about: Any) -> Record:
    """`about` holds the columns that a result does not know by itself."""
    subject, (low, high) = result.subject, result.interval
    workload, phase = subject.workload, subject.phase
    if not subject.backend:
        workload, _, phase = subject.method.rpartition(".")
    own = {
        "workload": workload,
        "phase": phase,
        "throughput": result.throughput,
        "backend": subject.backend,
        "params": dict(subject.axes),
        "value": result.figure,
        "unit": subject.unit,
        "low": low,
        "high": high,
        "status": str(result.status),
        "reason": result.reason,
        "benchmark": subject.method,
        "version": result.version,
        "samples": result.sample_count or None,
        "method_version": result.method_version,
        "inputs": result.inputs,
        "notes": "; ".join(result.notes),
    } | about
    return {name: own[name] for name in COLUMNS if name in own}


def row_with_samples(result: Result, **about: Any) -> Record:
    """The samples themselves take the place of their number."""
    return row(result, **about, samples=result.samples)
