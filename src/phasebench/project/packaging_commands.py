"""asv's commands that put a user's code and its dependencies into an environment."""

import tomllib
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError

# In the order of `Packaging`. Projects hold these very words, so they must not change.
COMMANDS = (
    "in-dir={build_dir} python -m pip install --requirement requirements.txt",
    "in-dir={env_dir} python -m pip install {build_dir}",
    # For code that is not a package: the checkout itself goes on the environment's path.
    "python -c \"import pathlib, site, sys; pathlib.Path(site.getsitepackages()[0], 'project.pth')"
    '.write_text(chr(10).join(sys.argv[1:]))" {build_dir}/src {build_dir}',
)


def package_name(root: Path) -> str | None:
    """None if pip cannot install this folder."""
    settings = {}
    if (file := root / "pyproject.toml").exists():
        try:
            settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise UserError(f"{file} is not TOML in UTF-8: {error}. Correct it.") from None
    if not ({"project", "build-system"} & settings.keys() or (root / "setup.py").exists()):
        return None
    table = settings.get("project") or settings.get("tool", {}).get("poetry", {})
    return str(table.get("name", root.name))


class Packaging(NamedTuple):
    """The ways of installing that phasebench knows, and so can carry out itself, faster."""

    requirements: bool  # requirements.txt
    package: bool
    on_path: bool

    @classmethod
    def of(cls, root: Path) -> "Packaging":
        package = package_name(root) is not None
        return cls((root / "requirements.txt").exists(), package, not package)

    @classmethod
    def in_config(cls, config: dict[str, Any]) -> "Packaging | None":
        """None for a project with commands of its own."""
        build, install = config.get("build_command"), config.get("install_command")
        if build is None and install is None:
            return cls(False, True, False)
        if build == [] and isinstance(install, list) and set(install) <= set(COMMANDS):
            return cls(*(command in install for command in COMMANDS))
        return None

    @property
    def commands(self) -> list[str]:
        return list(compress(COMMANDS, self))
