"""Each proof fails when the thing that it proves is broken, and passes when it is not."""

import pytest
from support import make_cell, measure, measure_all, measurer

from phasebench.errors import CellError, Status
from phasebench.model import phases
from phasebench.model.settings import PROFILES


def doubling(backend, **axes):
    return make_cell("sabotage:Doubling", backend, **axes)


@pytest.mark.parametrize("backend", ["jax-jit", "jax-eager"])
def test_a_sound_program_passes_every_proof(tmp_path, backend):
    wanted = [*phases.BY_TURNS, phases.CACHED, phases.PEAK_MEMORY, phases.FIRST_CALL]
    results = measure_all(tmp_path, doubling(backend, dtype="float64"), [*wanted, phases.ERROR])
    assert all(results[phase].value > 0 for phase in wanted)
    assert results[phases.COMPILE].sample_count == 8
    assert results[phases.STEADY].number > 1
    assert results[phases.ERROR].value == 0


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
        ("numpy", "narrowed", phases.STEADY, "wrong", "result is off by 0.000"),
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
        measure(tmp_path, doubling(backend, fault=fault), phase)
    assert caught.value.status == status


def test_jax_narrowing_float64_fails_the_cell(tmp_path):
    with pytest.raises(CellError, match="a float64 input became float32"):
        measure(tmp_path, doubling("jax-jit", fault="x64 off", dtype="float64"), phases.SETUP)


def test_a_failure_voids_the_other_phases_too(tmp_path):
    cells = {doubling("numpy", fault="wrong when warm"): [phases.SETUP, phases.STEADY]}
    (results,) = measurer(tmp_path).measure(cells)
    assert [(result.status, result.value) for result in results] == [(Status.WRONG, None)] * 2


def test_each_cached_sample_has_a_process_of_its_own(tmp_path):
    result = measure(tmp_path, doubling("jax-jit"), phases.CACHED, profile=PROFILES["standard"])
    assert len(set(result.columns["samples"])) == 3
