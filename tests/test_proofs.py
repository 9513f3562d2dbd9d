"""Each proof fails when the thing that it proves is broken, and passes when it is not."""

import pytest
from support import make_cell, visits

from phasebench.errors import CellError, Status
from phasebench.measure import phases
from phasebench.measure.settings import PROFILES


def doubling(backend, **axes):
    return make_cell("sabotage:Doubling", backend, **axes)


@pytest.mark.parametrize("backend", ["jax-jit", "jax-eager"])
def test_a_sound_program_passes_every_proof(tmp_path, backend):
    wanted = [*phases.MAIN, phases.CACHED, phases.PEAK_MEMORY, phases.FIRST_CALL]
    cell = visits(tmp_path, doubling(backend, dtype="float64"), wanted)
    readings = {phase: cell.take(phase) for phase in [phases.PEAK_MEMORY, *wanted[:4]]}
    assert all(min(reading["samples"]) > 0 for reading in readings.values())
    assert len(readings[phases.COMPILE]["samples"]) == 8
    assert readings[phases.STEADY]["number"] > 1
    assert cell.take(phases.FIRST_CALL)["samples"][0] > 0
    assert cell.take(phases.ERROR)["samples"] == [0]


@pytest.mark.all_cores
@pytest.mark.parametrize(
    ("backend", "fault", "phase", "status", "reason"),
    [
        ("jax-jit", "disk cache stays on", phases.COMPILE, "failed", "from a disk cache"),
        ("jax-jit", "memory cache stays", phases.COMPILE, "failed", "compiled nothing"),
        ("jax-jit", "differs by process", phases.CACHED, "failed", "missed the disk cache"),
        ("jax-jit", "recompiles", phases.STEADY, "failed", "steady sample compiled"),
        ("jax-jit", "jit off", phases.STEADY, "failed", "fell back"),
        ("jax-jit", "outputs unawaited", phases.STEADY, "failed", "outputs were not ready"),
        ("jax-jit", "inputs unawaited", phases.SETUP, "failed", "inputs were not ready"),
        ("jax-jit", "on the host", phases.STEADY, "failed", "output is not on the device"),
        ("numpy", "narrowed", phases.STEADY, "failed", "an output is float16"),
        ("numpy", "wrong", phases.STEADY, "wrong", "result is off by 0.5"),
        ("numpy", "wrong", phases.PEAK_MEMORY, "wrong", "result is off by 0.5"),
        ("numpy", "wrong", phases.FIRST_CALL, "wrong", "result is off by 0.5"),
        ("numpy", "nan", phases.ERROR, "wrong", "off by nan"),
        ("numpy", "shape", phases.ERROR, "wrong", "shape of result"),
        ("numpy", "wrong when warm", phases.STEADY, "wrong", "result is off by 0.5"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_broken_proof_fails_the_cell(tmp_path, backend, fault, phase, status, reason):
    with pytest.raises(CellError, match=reason) as caught:
        visits(tmp_path, doubling(backend, fault=fault)).take(phase)
    assert caught.value.status == status


def test_jax_narrowing_float64_fails_the_cell(tmp_path):
    with pytest.raises(CellError, match="a float64 input became float32"):
        visits(tmp_path, doubling("jax-jit", fault="x64 off", dtype="float64")).take(phases.SETUP)


def test_a_failure_ends_the_later_phases_too(tmp_path):
    cell = doubling("numpy", fault="wrong")
    for phase in (phases.STEADY, phases.SETUP):
        with pytest.raises(CellError) as caught:
            visits(tmp_path, cell).take(phase)
        assert caught.value.status is Status.WRONG


def test_each_cached_sample_has_a_process_of_its_own(tmp_path):
    cell = visits(tmp_path, doubling("jax-jit"), profile=PROFILES["standard"])
    cell.take(phases.STEADY)
    assert len(set(cell.take(phases.CACHED)["samples"])) == 3


def test_a_reading_is_handed_out_once(tmp_path):
    cell = doubling("numpy")
    first, second = (visits(tmp_path, cell).take(phases.STEADY) for _ in range(2))
    assert first["samples"] != second["samples"]
