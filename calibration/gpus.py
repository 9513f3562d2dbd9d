"""Does `compare` catch and explain changes to a large model, on GPUs that are not there?

    .venv/bin/python -m calibration.gpus FOLDER [--jax 0.12.1] [--repeats 10] [NAME ...]

The model has 1.6 billion parameters. FOLDER gets its project, and each comparison's report.
"""

import argparse
import json
import resource
import subprocess
from pathlib import Path

from .projects import PHASEBENCH, commit, compared, make_project

MODEL = """\
import jax
import jax.numpy as jnp

LAYERS, WIDTH, ROWS = 24, 8192, 32_768


def layer(hidden, weights):
    return jax.nn.gelu(hidden @ weights)


def loss(params, x, mesh):
    hidden = x
    for weights in params:
        hidden = jax.checkpoint(layer)(hidden, weights)
    return (hidden.astype(jnp.float32) ** 2).mean()


def make_step(mesh):
    def step(params, x):
        value, gradients = jax.value_and_grad(loss)(params, x, mesh)
        return [w - 0.01 * g for w, g in zip(params, gradients)], value

    return jax.jit(step, donate_argnums=0)
"""
WORKLOAD = """\
from phasebench import Inputs, Workload, benchmark


@benchmark(backends=["jax-for-h100"], gpus=[1, 8])
class Step(Workload):
    def mesh(self):
        import jax

        return jax.sharding.Mesh(jax.devices()[: self.gpus], ("rows",))

    def inputs(self):
        import jax
        from model import LAYERS, ROWS, WIDTH

        def shape(rows, *axes):
            sharding = jax.NamedSharding(self.mesh(), jax.P(*axes))
            return jax.ShapeDtypeStruct((rows, WIDTH), "bfloat16", sharding=sharding)

        return Inputs(state=[shape(WIDTH)] * LAYERS, args=(shape(ROWS, "rows"),))

    def jax(self, mode):
        import model

        return model.make_step(self.mesh())
"""
LAST_LINE = "    return (hidden.astype"
CONSTRAINT = "jax.lax.with_sharding_constraint(hidden, jax.NamedSharding(mesh, jax.P()))"
# Each has its number of GPUs, and a text with what takes its place.
CHANGES = {
    "a removed checkpoint": (1, "jax.checkpoint(layer)(", "layer("),
    "a lost donation": (1, ", donate_argnums=0", ""),
    "a widened dtype": (1, "hidden = x\n", "hidden = x.astype(jnp.float32)\n"),
    "a stray sharding constraint": (8, LAST_LINE, f"    hidden = {CONSTRAINT}\n{LAST_LINE}"),
    "a batch that no longer fits": (1, "32_768", "262_144"),
    "a comment": (8, "LAYERS, W", "# A comment\nLAYERS, W"),
}


def _figures(project: Path) -> str:
    command = [*PHASEBENCH, "run", "--again", "--no-site", "--json=../run.json", "-b", "track_"]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    found = json.loads((project.parent / "run.json").read_text())
    values = [row["value"] for row in found["results"] if row["value"] is not None]
    assert values
    return json.dumps([values, found["findings"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jax", default="0.12.1")
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_intermixed_args()
    if not (project := arguments.folder / "project").exists():
        make_project(project, WORKLOAD, {"model.py": MODEL})
        commit(project, {"requirements.txt": f"jax=={arguments.jax}\n"})
    figures = [_figures(project) for _ in range(arguments.repeats)]
    print(f"{len(figures)} runs gave {len(set(figures))} different set(s) of figures")
    for index, (name, (gpus, old, new)) in enumerate(CHANGES.items()):
        if arguments.names and not any(word in name for word in arguments.names):
            continue
        (project / "model.py").write_text(MODEL.replace(old, new))
        options = "HEAD", "--here", "-b", f", {gpus}\\)"
        report = compared(project, arguments.folder / f"{index}.json", *options)
        (project / "model.py").write_text(MODEL)
        print(f"{name}: {report['verdict']} in {report['seconds']:.0f} s {report['error']}")
        for cell in (cell for cell in report["cells"] if cell["why"]):
            print(
                f"  {cell['phase']} {cell['ratio']:.2f}: {cell['why']['summary']} {cell['reason']}"
            )
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"The largest process took {largest / 2**10:,.0f} MiB")


if __name__ == "__main__":
    main()
