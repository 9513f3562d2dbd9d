"""Does `compare` name the cause of a planted change, and its line?

    .venv/bin/python -m calibration.causes FOLDER [NAME ...]

FOLDER gets a project made of the files in `zoo`, and each comparison's report.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from phasebench.project.git import Git

ZOO = Path(__file__).with_name("zoo")
MARK = "  # planted"


@dataclass(frozen=True)
class Plant:
    name: str
    bench: str
    cause: str
    old: str = ""
    new: str = ""  # the line that should be named is marked
    flag: str = ""
    word: str = ""  # the sentence has to hold it


def _before(line: str, added: str) -> tuple[str, str]:
    indent = line[: len(line) - len(line.lstrip())]
    return line, f"{indent}{added}{MARK}\n{line}"


TRAIN, SCORE = "Transformer.time_steady", "    return outputs.sum()"
HEAT_LOOP = "    grid = jax.lax.fori_loop(0, 40, lambda _, grid: _diffuse_once(grid), grid)"
PLANTS = [
    Plant(
        "Python before the program",
        TRAIN,
        "python",
        *_before(
            "    params, value = _train(",
            "assert all(v == v for v in np.asarray(x).ravel().tolist())",
        ),
    ),
    Plant(
        "Python after the dispatch",
        TRAIN,
        "python",
        *_before("    return params, value", "np.array2string(np.asarray(x)[0, :2])"),
    ),
    Plant(
        "an added sort",
        TRAIN,
        "program",
        *_before("    return errors.mean()", "errors = jnp.sort(errors)"),
    ),
    Plant(
        "an operation that is fused away",
        "Options.time_steady..jax-jit",
        "program",
        *_before(
            "    return spot * jax", "spot = spot * (jnp.sin(spot) ** 2 + jnp.cos(spot) ** 2)"
        ),
    ),
    Plant(
        "a widened dtype",
        TRAIN,
        "program",
        *_before("    hidden = jax.nn.gelu", "x = x.astype(jnp.float64)"),
    ),
    Plant("a lost donation", "Embedding.time_steady", "program", ", donate_argnums=0", ""),
    Plant(
        "a copy inside a loop",
        "RunningSums.time_steady",
        "program",
        "checksum + updated[0, 0]",
        f"checksum + sums[0, 0] + 0 * (sums[i, 0] * updated[i, 0]){MARK}",
    ),
    Plant(
        "an unrolled loop (compile)",
        "Heat.time_compile",
        "program",
        HEAT_LOOP,
        f"    for _ in range(40):{MARK}\n"
        "        grid = jax.lax.optimization_barrier(_diffuse_once(grid))",
    ),
    Plant("more trips of a loop", "Newton.time_steady", "program", "STEPS = 12", "STEPS = 24"),
    Plant(
        "slow Python while tracing (compile)",
        "Heat.time_compile",
        "python",
        *_before("    return jnp.tanh(grid)", "np.linalg.svd(np.eye(900) + np.tri(900))"),
    ),
    Plant(
        "an XLA flag that stops fusion",
        "Options.time_steady..jax-jit",
        "compiler",
        flag="--xla_disable_hlo_passes=fusion",
    ),
    Plant(
        "an XLA flag for code generation",
        "Options.time_steady..jax-jit",
        "runtime",
        flag="--xla_cpu_prefer_vector_width=64",
    ),
    Plant(
        "a slower NumPy helper",
        "KMeans.time_steady",
        "python",
        "    cross = points @ centres.T",
        f"    cross = (points[:, None] * centres).sum(-1){MARK}",
    ),
    Plant(
        "an added operation, in eager JAX",
        "Options.time_steady..jax-eager",
        "program",
        *_before("    return spot * jax", "spot = jnp.sinh(jnp.arcsinh(spot))"),
    ),
    *(
        Plant(
            f"an added sort, under {name}",
            f"Network.time_steady.*{name.partition('.')[0]}",
            "program",
            *_before(SCORE, "outputs = jnp.sort(outputs)"),
        )
        for name in ("equinox.filter_jit", "nnx.jit")
    ),
    Plant(
        "a larger temporary (program memory)",
        "Smoothing.track_program_memory",
        "program",
        *_before("    return jnp.fft.irfft", "spectrum += 0 * jnp.fft.rfft(signal[::-1] ** 2)"),
    ),
    Plant(
        "400 MB held on NumPy (peak memory)",
        "KMeans.peakmem_process",
        "python",
        *_before("NEWTON_STEPS = 12", "TABLE = np.ones(50_000_000)"),
    ),
]


ERRORS = "    return errors.mean()"
# Each of these has to be named in the user's own terms, too.
WORDED = [
    Plant(
        "a map over the batch",
        TRAIN,
        "program",
        "    weights = jax.nn.softmax(scores)",
        f"    weights = jax.lax.map(jax.nn.softmax, scores.reshape(-1, 8)){MARK}\n"
        "    weights = weights.reshape(scores.shape)",
        word="loop",
    ),
    Plant(
        "a host callback",
        TRAIN,
        "program",
        *_before(ERRORS, "jax.debug.callback(lambda e: np.sort(np.ravel(e)).tolist(), errors)"),
        word="callback",
    ),
    Plant(
        "a deep copy of the weights",
        TRAIN,
        "python",
        *_before(
            "    params, value = _train(", "[__import__('copy').deepcopy(params) for _ in 'abc']"
        ),
        word="train",
    ),
    Plant(
        "a running maximum",
        "Options.time_steady..jax-jit",
        "program",
        *_before("    return spot * jax", "years = jax.lax.cummax(years); upper = upper * years"),
        word="cummax",
    ),
    Plant(
        "a matrix inverse",
        TRAIN,
        "program",
        *_before(
            "    weights = jax.nn", "scores = jnp.linalg.inv(scores + 99 * jnp.eye(64, dtype='f'))"
        ),
        word="inv",
    ),
    Plant(
        "a convolution",
        "Smoothing.time_steady",
        "program",
        *_before("    spectrum = ", "signal = jnp.convolve(signal, signal[:65], 'same')"),
        word="convolution",
    ),
    Plant(
        "dropout",
        "Options.time_steady..jax-jit",
        "program",
        *_before("    spread = ", "spot += jax.random.bernoulli(jax.random.key(0), spot / 99)"),
        word="bernoulli",
    ),
    Plant(
        "a NumPy array in long doubles",
        "KMeans.time_steady",
        "python",
        *_before("    cross = points", "points = points.astype(np.longdouble)"),
    ),
    Plant(
        "a fractional power",
        "Newton.time_steady",
        "program",
        "        return (guess + x / guess) / 2",
        f"        return (guess + x * guess**-1.0001) / 2{MARK}",
        word="power",
    ),
    Plant(
        "an FFT of a prime length",
        "Smoothing.time_steady",
        "program",
        "    spectrum = jnp.fft.rfft(signal)",
        f"    spectrum = jnp.fft.rfft(signal, 2**18 + 3){MARK}",
        word="fft",
    ),
]


def make_project(folder: Path) -> Git:
    git = Git(folder / "project")
    if not git.root.exists():
        git.root.mkdir(parents=True)
        shutil.copy(ZOO / "model.py", git.root)
        (git.root / "requirements.txt").write_text("jax==0.10.2\nequinox\nflax\n")
        git("init", "--quiet")
        subprocess.check_output([sys.executable, "-m", "phasebench", "init"], cwd=git.root)
        for example in (git.root / "benchmarks").glob("[a-z]*.py"):
            example.unlink()
        shutil.copy(ZOO / "workloads.py", git.root / "benchmarks")
        git("add", "--all")
        git.as_phasebench("commit", "--quiet", "--message=Untouched")
        git("tag", "untouched")
    return git


def _marked_line(text: str) -> str:
    marked = (n for n, line in enumerate(text.splitlines(), 1) if MARK in line)
    return next((f"model.py:{number}" for number in marked), "")


def compare(git: Git, plant: Plant, report: Path) -> str:
    """A row of the table."""
    original = (ZOO / "model.py").read_text()
    assert plant.old in original
    (git.root / "model.py").write_text(changed := original.replace(plant.old, plant.new, 1))
    command = [sys.executable, "-m", "phasebench", "compare", "untouched", "--here"]
    command += [f"--bench={plant.bench}", f"--json={report}"]
    command += [f"--head-env=XLA_FLAGS={plant.flag}"] * bool(plant.flag)
    with subprocess.Popen(command, cwd=git.root, stderr=subprocess.PIPE, stdout=sys.stderr) as run:
        assert run.stderr
        started = [monotonic() for line in run.stderr if line.startswith(b"explaining")]
    cells = [cell for cell in json.loads(report.read_text())["cells"] if cell["why"]]
    if not cells:
        return f"| {plant.name} | no change was found | | | |"
    why, line, seconds = cells[0]["why"], _marked_line(changed), monotonic() - started[0]
    cause = f"`{why['cause']}`" + f", and not `{plant.cause}`" * (why["cause"] != plant.cause)
    named = "none to name" if not line else "missed"
    if line and line in why["edited"]:
        named = "only among the edits"
    if f"({line})" in why["summary"]:
        named = "in the sentence"
    if plant.word not in why["summary"]:
        named += f", without the word {plant.word}"
    return f"| {plant.name} | {cells[0]['ratio']:.2f} | {cause} | {named} | {seconds:.0f} s |"


def main(folder: Path, names: list[str]) -> None:
    git = make_project(folder)
    print("| planted | ratio | cause | its line | explaining took |\n|---|--:|---|---|--:|")
    for index, plant in enumerate([*PLANTS, *WORDED]):
        if not names or any(name in plant.name for name in names):
            print(compare(git, plant, folder / f"{index}.json"), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
