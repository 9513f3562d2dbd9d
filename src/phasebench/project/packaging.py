"""What an asv config says about installing a user's project."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ..errors import UserError
from .config import quoted
from .pyproject import PYPROJECT, declared_extras, declared_groups, workspace_root

# The key of a config under which `init` records the extras and groups. asv ignores it.
SETTING = "phasebench"


def install_command(benchmark_dir: str) -> list[str]:
    """Return what plain asv runs. That file has phasebench install the commit."""
    locator = quoted(Path(benchmark_dir, "__init__.py"))
    return [f"python -I {{conf_dir}}/{locator} {{build_dir}} {{conf_dir}}"]


def among(names: Iterable[str], known: Iterable[str]) -> tuple[str, ...]:
    canonical = set(map(canonicalize_name, known))
    return tuple(name for name in names if canonicalize_name(name) in canonical)


def _groups_of(source: Path) -> list[str]:
    root = workspace_root(source) or source
    return list(dict.fromkeys([*declared_groups(source), *declared_groups(root)]))


@dataclass(frozen=True)
class Packaging:
    """What is installed besides the project. Each commit's own files say how."""

    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    # asv's default commands install the package alone, and read no lock or requirements.txt.
    as_asv_does: bool = False

    def offered_by(self, source: Path) -> "Packaging":
        """An older commit may lack an extra or a group, and then needs nothing from it."""
        known = declared_extras(source)
        extras = self.extras if known is None else among(self.extras, known)
        return replace(self, extras=extras, groups=among(self.groups, _groups_of(source)))

    def require_offered(self, source: Path) -> None:
        offered = self.offered_by(source)
        for kind, asked, present, known in (
            ("extra", self.extras, offered.extras, declared_extras(source)),
            ("dependency group", self.groups, offered.groups, _groups_of(source)),
        ):
            for name in asked:
                if name not in present or not re.fullmatch(r"[\w.-]+", name):
                    choices = f"Choose from: {', '.join(known)}." if known else "It has none."
                    raise UserError(f"{source / PYPROJECT} has no {kind} {name!r}. {choices}")

    @classmethod
    def in_config(cls, config: dict[str, Any]) -> "Packaging | None":
        """Return None for a project with commands of its own."""
        build, install = config.get("build_command"), config.get("install_command")
        if build is None and install is None and SETTING not in config:
            return cls(as_asv_does=True)
        is_edited = build or install != install_command(config.get("benchmark_dir", "benchmarks"))
        if SETTING not in config or is_edited:
            return None
        lists = [config[SETTING].get(key, []) for key in ("extras", "groups")]
        are_names = all(isinstance(n, list) and all(isinstance(e, str) for e in n) for n in lists)
        if not are_names or config[SETTING].keys() - {"extras", "groups"}:
            raise UserError(
                f'"{SETTING}" in the asv config must hold the lists "extras" and "groups" alone. '
                "Other settings belong under [tool.phasebench] in pyproject.toml."
            )
        return cls(tuple(lists[0]), tuple(lists[1]))

    def to_config(self, benchmark_dir: str) -> dict[str, Any]:
        return {
            "build_command": [],
            "install_command": install_command(benchmark_dir),
            SETTING: {"extras": list(self.extras), "groups": list(self.groups)},
        }
