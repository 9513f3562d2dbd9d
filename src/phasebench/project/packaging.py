"""How a user's code and its dependencies get into an environment, as asv's commands say it."""

import re
import tomllib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ..errors import UserError

LOCK = "uv.lock"
# The key of a config under which `init` records the packaging. asv ignores it.
SETTING = "phasebench"
REQUIREMENTS = "in-dir={build_dir} python -m pip install --requirement requirements.txt"
PIP = "in-dir={env_dir} python -m pip install"
# For code that is not a package: the checkout itself goes on the environment's path.
ADD_TO_PATH = (
    "python -c \"import pathlib, site, sys; pathlib.Path(site.getsitepackages()[0], 'project.pth')"
    '.write_text(chr(10).join(sys.argv[1:]))" {build_dir}/src {build_dir}'
)
EXPORT = "export --frozen --no-default-groups --no-emit-project --no-editable --no-hashes"


def read_pyproject(folder: Path) -> dict[str, Any]:
    if not (file := folder / "pyproject.toml").exists():
        return {}
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{file} is not TOML in UTF-8: {error}. Correct it.") from None


def package_name(folder: Path) -> str | None:
    """Return None if pip cannot install this folder."""
    settings = read_pyproject(folder)
    if not ({"project", "build-system"} & settings.keys() or (folder / "setup.py").exists()):
        return None
    table = settings.get("project") or settings.get("tool", {}).get("poetry", {})
    return str(table.get("name", folder.name))


def lock_folder(source: Path) -> Path | None:
    """Return where its `uv.lock` is. A member of a workspace shares one further up."""
    for folder in (source, *source.parents):
        in_workspace = "workspace" in read_pyproject(folder).get("tool", {}).get("uv", {})
        if (folder / LOCK).exists() and (folder == source or in_workspace):
            return folder
        if (folder / ".git").exists() or folder.name == "suite":
            break
    return None


@dataclass(frozen=True)
class Packaging:
    """The ways of installing that phasebench knows, and so can carry out itself, faster."""

    requirements: bool = False  # requirements.txt
    package: bool = False
    on_path: bool = False
    locked: bool = False  # by uv
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, folder: Path, extras: tuple[str, ...] = (), groups: tuple[str, ...] = ()
    ) -> "Packaging":
        settings = read_pyproject(folder)
        declared = settings.get("project", {}).get("optional-dependencies")
        for kind, asked, known in (
            # Only a build can tell the extras of a project that does not list them there.
            ("extra", extras, declared or ([] if "project" in settings else extras)),
            ("dependency group", groups, settings.get("dependency-groups", {})),
        ):
            for name in asked:
                if canonicalize_name(name) not in map(canonicalize_name, known) or not re.fullmatch(
                    r"[\w.-]+", name
                ):
                    choices = f"Choose from: {', '.join(known)}." if known else "It has none."
                    raise UserError(
                        f"{folder / 'pyproject.toml'} has no {kind} {name!r}. {choices}"
                    )
        locked = "project" in settings and lock_folder(folder) is not None
        # To uv, a project without a build system is an application, which it does not install.
        application = locked and "build-system" not in settings
        package = package_name(folder) is not None and not application
        listed = (folder / "requirements.txt").exists() and not locked
        return cls(listed, package, not package, locked, extras, groups)

    @classmethod
    def in_config(cls, config: dict[str, Any]) -> "Packaging | None":
        """Return None for a project with commands of its own."""
        build, install = config.get("build_command"), config.get("install_command")
        if build is None and install is None:
            return cls(package=True)
        if SETTING not in config:
            return None
        try:
            found = cls(**config[SETTING])
            found = replace(found, extras=tuple(found.extras), groups=tuple(found.groups))
            is_edited = build != [] or install != found.commands
        except TypeError:
            raise UserError(
                f'"{SETTING}" in the asv config is not as `phasebench init` wrote it. '
                "Restore it from git, or delete it."
            ) from None
        return None if is_edited else found

    def to_config(self) -> dict[str, Any]:
        """Plain asv runs the commands, and phasebench reads the data."""
        return {"build_command": [], "install_command": self.commands, SETTING: asdict(self)}

    @property
    def selection(self) -> list[str]:
        return [f"--extra={name}" for name in self.extras] + [f"--group={g}" for g in self.groups]

    @property
    def commands(self) -> list[str]:
        here = "in-dir={build_dir} python -m"
        commands = []
        if self.requirements:
            commands.append(REQUIREMENTS)
        if self.locked:
            export = [here, "uv", EXPORT, *self.selection, "--output-file={env_dir}/locked.txt"]
            commands += [f"{PIP} uv", " ".join(export)]
            commands.append(f"{here} pip install --no-deps --requirement {{env_dir}}/locked.txt")
            if self.package:
                commands.append(f"{PIP} --no-deps {{build_dir}}")
        else:
            commands += [f"{here} pip install --group={name}" for name in self.groups]
            if self.package:
                extras = f"[{','.join(self.extras)}]" if self.extras else ""
                commands.append(f"{PIP} {{build_dir}}{extras}")
        if self.on_path:
            commands.append(ADD_TO_PATH)
        return commands
