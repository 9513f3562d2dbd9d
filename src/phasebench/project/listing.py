"""Lists a project's declarations, by having another process import its benchmarks."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..engine.isolation import SURROUNDINGS
from ..engine.spawning import command_in
from ..errors import UserError
from ..model.children import LONGEST_COMMAND, run_child
from ..model.declaration import Declaration
from ..model.target import Target
from .inventory import Inventory, Query, Tests
from .starter.suites import has_plain_benchmarks

OWN_LAUNCH = "from phasebench.project.finding import main; main()"


class NoBenchmarks(UserError):
    pass


def _ask(query: Query, deadline: float, target: Target | None) -> Inventory:
    with tempfile.TemporaryDirectory() as scratch:
        file, variables = Path(scratch, "listing"), dict(os.environ)
        command = [sys.executable, "-P", "-c", OWN_LAUNCH, str(file)]
        if target:
            command = command_in(target, file, "project.finding")
            variables = {n: v for n, v in variables.items() if not SURROUNDINGS.match(n)}
            variables |= {**target.variables, **target.overrides, **target.whereabouts}
            query = replace(query, modules=target.modules)
        file.write_bytes(pickle.dumps(query))
        folder = query.subject.parent if isinstance(query.subject, Path) else Path(scratch)
        try:
            done = run_child(command, folder, variables, deadline)
        except subprocess.TimeoutExpired:
            raise UserError(
                f"Importing the benchmarks passed the deadline of {deadline:g} s. Mend the import "
                "that hangs, or give a longer --deadline."
            ) from None
        found = pickle.loads(file.read_bytes()) if file.exists() else None
    if not isinstance(found, Inventory):
        said = done.stderr.decode(errors="replace")
        cause = said.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise UserError(f"Importing the benchmarks ended the process: {cause}")
    if found.error:
        raise UserError(found.error)
    return found


def list_package(
    folder: Path,
    sources: Sequence[Path],
    deadline: float,
    target: Callable[[], Target] | None = None,
    timeout: float = 0,
) -> Inventory:
    """Workloads import nothing of the project's, so a target is made only if a file needs one.

    `sources` hold the project's own packages, in which a shared decorator may live.
    """
    if not (folder / "__init__.py").exists():
        raise UserError(f"{folder} is not a package of benchmarks. Run `phasebench init`.")
    # Plain benchmarks need the target, and importing them can take a minute.
    if not (target and has_plain_benchmarks(folder)):
        found = _ask(Query(folder, target is None, sources), deadline, None)
        if not (target and found.needs_target):
            return found
    return _ask(Query(folder, True, timeout=timeout), deadline, target())


def list_tests(tests: Tests, deadline: float, target: Target) -> Inventory:
    return _ask(Query(tests, True), deadline, target)


def load_declarations(folder: Path) -> list[Declaration]:
    """Return those of a folder that needs no target, as phasebench's own does."""
    return list_package(folder, [], LONGEST_COMMAND).declarations
