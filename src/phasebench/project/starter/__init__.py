"""What `phasebench init` writes into a user's repository."""

import json
import os
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from ..config import RUNNER_PIN
from ..packaging import Packaging, package_name

HERE = Path(__file__).parent
# The lines with which this project's own workflows install phasebench.
OWN_INSTALL = re.compile(r"- run: python -m pip install (--editable )?\.$", re.MULTILINE)
WORKFLOWS = ("benchmark.yml", "comment.yml", "history.yml")


def plugin_name(config_folder: Path, package: Path) -> str:
    """Return the entry of a config's "plugins" that loads ours, through the package's locator."""
    return "." + ".".join(Path(os.path.relpath(package, config_folder)).parts)


def config(root: Path, source: Path, packaging: Packaging, benchmarks: Path) -> str:
    name = package_name(source)
    settings = {
        "version": 1,
        "project": name or root.name,
        "repo": ".",
        **({"repo_subdir": source.relative_to(root).as_posix()} if source != root else {}),
        "branches": ["HEAD"],
        "environment_type": "virtualenv",
        "matrix": {"req": RUNNER_PIN | {"pip+numpy": [""]}},
        **packaging.to_config(),
        "uninstall_command": [],
        "install_timeout": 1800,
        "benchmark_dir": benchmarks.relative_to(root).as_posix(),
        "plugins": [plugin_name(root, benchmarks)],
        "env_dir": ".asv/env",
        "results_dir": ".asv/results",
        "html_dir": ".asv/asv-html",
    }
    return json.dumps(settings, indent=4) + "\n"


def locator(package: Path, instrument: Path) -> str:
    """The `__init__.py` of the package that holds the user's workloads."""
    text = (HERE / "locator.py").read_text(encoding="utf-8")
    return text.replace('"../.asv/instrument"', json.dumps(os.path.relpath(instrument, package)))


def example() -> str:
    return (HERE / "example.py").read_text(encoding="utf-8")


def public_source() -> str | None:
    """Where pip got this phasebench, if a runner could get it there too."""
    origin = json.loads(metadata.distribution("phasebench").read_text("direct_url.json") or "{}")
    address = urlsplit(origin.get("url", ""))
    if address.scheme != "https" or "@" in address.netloc:
        return None
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"git+{address.geturl()}@{commit}" if commit else str(address.geturl())


def workflows(bundle: Path, source: str | None) -> dict[str, str]:
    """This project's own, installing phasebench from elsewhere. Its name on PyPI is not ours."""
    value = json.dumps(source) if source else "${{ vars.PHASEBENCH_SOURCE }}"
    step = (
        "- run: |\n"
        '          python -m pip install "${SOURCE:?Set the variable PHASEBENCH_SOURCE}"\n'
        f"        env:\n          SOURCE: {value}"
    )
    texts = {name: (bundle / ".github/workflows" / name).read_text() for name in WORKFLOWS}
    return {name: OWN_INSTALL.sub(lambda _: step, text) for name, text in texts.items()}
