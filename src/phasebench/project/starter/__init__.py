"""What `phasebench init` writes into a user's repository."""

import json
import os
from pathlib import Path

from ..config import RUNNER_PIN
from ..packaging import Packaging
from ..pyproject import package_name

HERE = Path(__file__).parent


def plugin_name(config_folder: Path, package: Path) -> str:
    """Return the entry of a config's "plugins" that loads ours, through the package's locator."""
    return "." + ".".join(Path(os.path.relpath(package, config_folder)).parts)


def config(root: Path, source: Path, packaging: Packaging, benchmarks: Path) -> str:
    name, benchmark_dir = package_name(source), benchmarks.relative_to(root).as_posix()
    settings = {
        "version": 1,
        "project": name or root.name,
        "repo": ".",
        **({"repo_subdir": source.relative_to(root).as_posix()} if source != root else {}),
        "branches": ["HEAD"],
        "environment_type": "virtualenv",
        "matrix": {"req": RUNNER_PIN | {"pip+numpy": [""]}},
        **packaging.to_config(benchmark_dir),
        "uninstall_command": [],
        "install_timeout": 1800,
        "benchmark_dir": benchmark_dir,
        "plugins": [plugin_name(root, benchmarks)],
        "env_dir": ".asv/env",
        "results_dir": ".asv/results",
        "html_dir": ".asv/asv-html",
    }
    return json.dumps(settings, indent=4) + "\n"


def locator(package: Path, links: Path) -> str:
    """The `__init__.py` of the package that holds the user's workloads."""
    text = (HERE / "locator.py").read_text(encoding="utf-8")
    return text.replace('"../.asv/instrument"', json.dumps(os.path.relpath(links, package)))


def example() -> str:
    return (HERE / "example.py").read_text(encoding="utf-8")
