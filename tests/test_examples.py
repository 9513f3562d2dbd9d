"""Runs the examples in the docs as they are written."""

import json
import re
import shlex
import sys

import pytest
from support import ROOT, repository, run


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page, word):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith(word)]


@pytest.mark.parametrize("page", ["README.md", "docs/functions.md"])
def test_the_python_examples_run(tmp_path, page):
    (tmp_path / "test_example.py").write_text("\n".join(blocks(page, "python")))
    done = run(sys.executable, "-m", "pytest", "-s", cwd=tmp_path)
    # The README's example has no test in it, and runs as it is imported.
    assert done.returncode == (5 if page == "README.md" else 0), done.stdout
    assert "of compiling" in done.stdout and "against the fastest" in done.stdout


def test_variants_are_ranked_and_must_agree(tmp_path):
    (workload,) = blocks("docs/variants.md", "python")
    project = repository(tmp_path, {"requirements.txt": "jax\n"})
    assert project.phasebench("init").returncode == 0
    (tmp_path / "benchmarks/rows.py").write_text(workload)
    (command,) = commands("docs/variants.md", "phasebench")
    done = project.phasebench(*command)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((tmp_path / "rows.json").read_text())
    assert {row["params"]["style"] for row in report["results"]} == {"scan", "vmap"}
    ranked = [text for text in report["findings"]["rows.Rows"] if text.startswith("On jax-jit")]
    assert len(ranked) == 2 and all("scan" in text and "vmap" in text for text in ranked)
    assert all(text in done.stdout for text in ranked)

    project.edit("benchmarks/rows.py", "jax.vmap(one_row)", "lambda x: 2 * jax.vmap(one_row)(x)")
    twice = ("run", "--here", "-b", r"Rows.time_steady.*, 4, ")
    done = project.phasebench(*twice)
    assert done.returncode == 2
    assert "off by 1 from what jax-jit, style = scan gave" in done.stdout
    doubling = "    def reference(self, x):\n"
    doubling += "        return np.tanh(x).sum(1) * (1 + (self.style == 'vmap'))\n\n"
    project.edit("benchmarks/rows.py", "    def jax(", f"{doubling}    def jax(")
    assert "off by 1 from the reference for style = scan" in project.phasebench(*twice).stdout


def test_the_examples_of_explain(checkout):
    (command,) = commands("docs/why.md", "phasebench explain")
    done = checkout.phasebench(*command)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((checkout.path / "mlp.json").read_text())
    steady = report["phases"]["steady"]
    assert 0 < steady["python_share"] < 1 and report["program"]["buffers"]["temporary"]
    assert any(part["line"].startswith("perceptron.py:") for part in steady["operations"])
    assert "A warm call takes" in done.stdout and "of temporary memory" in done.stdout
    assert (checkout.path / report["files"] / "optimised.hlo").exists()

    done = checkout.phasebench("explain", "--here", "-b", "Recurrence")
    assert done.returncode == 2
    chosen = shlex.split(done.stderr.splitlines()[1])
    done = checkout.phasebench("explain", "--here", *chosen)
    assert done.returncode == 0 and "_plain_loop" in done.stdout
