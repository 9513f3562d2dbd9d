"""asv's commands that put a user's code and its dependencies into an environment."""

import tomllib
from pathlib import Path

from ..errors import UserError

PIP = "in-dir={env_dir} python -m pip install"
# For code that is not a package: the checkout itself goes on the environment's path.
ADD_TO_PATH = (
    "python -c \"import pathlib, site, sys; pathlib.Path(site.getsitepackages()[0], 'project.pth')"
    '.write_text(chr(10).join(sys.argv[1:]))"'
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


def install_commands(root: Path, checkout: str = "{build_dir}") -> list[str]:
    """For a project laid out as `root` is, when asv has it in `checkout`."""
    commands = []
    if (root / "requirements.txt").exists():
        commands.append(f"in-dir={checkout} python -m pip install --requirement requirements.txt")
    if package_name(root):
        return [*commands, f"{PIP} {checkout}"]
    return [*commands, f"{ADD_TO_PATH} {checkout}/src {checkout}"]
