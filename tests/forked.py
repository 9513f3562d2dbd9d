"""Runs the real command in a fork of a process that has imported it, which saves most of a second.

A command that is given variables gets a new interpreter instead, since imports can read those.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from phasebench.model import machine

FORKS = multiprocessing.get_context("forkserver")
# Not the commands' own modules, whose default options hold the current folder.
FORKS.set_forkserver_preload(
    [
        *("asv.environment", "phasebench.cli", "phasebench.api", "phasebench.session.init"),
        "phasebench.report.site.build",
    ]
)


def _become_command(arguments, folder, variables, cores, outputs):
    from phasebench import cli

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    machine.confine(cores)
    for descriptor, file in enumerate(outputs, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.exit(cli.main(arguments))


def run_forked(arguments, cwd):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        given = list(map(str, arguments)), cwd, dict(os.environ), machine.usable_cores(), outputs
        process = FORKS.Process(target=_become_command, args=given)
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        texts = (file.read_text() for file in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *texts)
