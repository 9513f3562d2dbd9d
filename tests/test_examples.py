"""Runs the examples in the docs as they are written."""

import json
import os
import re
import shlex
import sys
from dataclasses import fields
from itertools import takewhile
from pathlib import Path

import pytest
from support import ROOT, repository, run

from phasebench import UserError, cli
from phasebench.session.options import CompareOptions, InitOptions, RunOptions


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page, word):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith(word)]


def test_the_examples_for_functions_and_blocks_run(tmp_path):
    (tmp_path / "test_example.py").write_text("\n".join(blocks("docs/functions.md", "python")))
    done = run(sys.executable, "-m", "pytest", "-s", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "of compiling" in done.stdout and "against the fastest" in done.stdout
    assert "eager operation" in done.stdout + done.stderr


def test_variants_are_ranked_and_must_agree(tmp_path):
    workload = blocks("docs/own-workloads.md", "python")[-1]
    project = repository(tmp_path, {"requirements.txt": "jax\n"})
    assert project.phasebench("init").returncode == 0
    (tmp_path / "benchmarks/rows.py").write_text(workload)
    command = commands("docs/own-workloads.md", "phasebench")[-1]
    done = project.phasebench(*command)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((tmp_path / "rows.json").read_text())
    assert {row["params"]["style"] for row in report["results"]} == {"scan", "vmap"}
    answer = report["answers"]["rows.Rows"]
    assert [row["size"] for row in answer["table"]] == [4, 4000]
    for row in answer["table"]:
        named = {row["fastest"], row["next"], *row["ties"]} - {""}
        assert named == {"jax-jit (scan)", "jax-jit (vmap)"}
    assert answer["advice"][0]["sentence"] in done.stdout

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
    assert any(
        part["line"].startswith("src/phasebench_suite/perceptron.py:")
        for part in steady["operations"]
    )
    assert "A warm call takes" in done.stdout and "of temporary memory" in done.stdout
    assert (checkout.path / report["files"] / "optimised.hlo").exists()

    done = checkout.phasebench("explain", "--here", "-b", "Recurrence")
    assert done.returncode == 2
    chosen = shlex.split(next(line for line in done.stderr.splitlines() if " -b " in line))
    done = checkout.phasebench("explain", "--here", *chosen)
    assert done.returncode == 0 and "_plain_loop" in done.stdout


def test_a_family_is_added_as_the_development_page_shows(checkout):
    workload, declared = blocks("docs/architecture.md", "python")
    (checkout.path / "src/phasebench_suite/sorting.py").write_text(workload)
    (checkout.path / "benchmarks/sorting.py").write_text(declared)
    done = checkout.phasebench("run", "--here", "-b", "Sort.time_steady")
    assert (
        done.returncode == 0
        and "\nSorting a vector\nAt length = 10,000, the fastest" in done.stdout
    ), done.stdout + done.stderr


def test_a_newcomer_follows_the_tutorial(tmp_path):
    model, script, workload, slower = blocks("docs/tutorial.md", "python")
    project = repository(tmp_path, {"model.py": model, "try_it.py": script})
    edits = [{}, {}, {"benchmarks/example.py": workload}, {"model.py": slower}]
    path, codes = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]), []
    for files, step in zip(edits, blocks("docs/tutorial.md", "sh"), strict=True):
        for name, text in files.items():
            (project.path / name).write_text(text)
        done = run("bash", "-e", "-c", step, cwd=project.path, PATH=path)
        codes.append(done.returncode)
    assert codes == [0, 0, 0, 1], done.stdout + done.stderr
    assert "Your code now traces a sort (model.py:6)" in done.stdout


def parsed(line):
    return cli.parse(shlex.split(line))


@pytest.mark.fast
def test_every_command_in_the_docs_has_only_options_that_exist():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    found = [words for page in pages for words in commands(page, "phasebench ")]
    assert len(found) > 25
    for words in found:
        command = cli.parse(list(takewhile(lambda word: word not in (">", "..."), words)))
        assert command.func.__module__ == f"phasebench.cli.{words[0]}"


@pytest.mark.fast
def test_the_manual_names_every_option():
    manual = (ROOT / "docs/commands.md").read_text()
    names = {
        each.name for kind in (RunOptions, CompareOptions, InitOptions) for each in fields(kind)
    }
    names -= {"project", "range", "base", "head", "bench", "k", "with_packages"}
    assert [name for name in names if f"`--{name.replace('_', '-')}" not in manual] == []


@pytest.mark.fast
def test_repeated_options_all_count_and_a_scripts_own_are_left_alone():
    (options,) = parsed("compare a -b [x] b -b y --limit steady=5 --limit=compile=60").args
    assert (options.base, options.head, options.bench) == ("a", "b", ["[x]", "y"])
    assert options.limit == ["steady=5", "compile=60"]
    (options,) = parsed("explain a.py -- -h --json x").args
    assert options.passed_on == ["-h", "--json", "x"]
    with pytest.raises(UserError, match="Unknown option: --thread"):
        parsed("run --thread 1")
