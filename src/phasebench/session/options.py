"""What each use of phasebench can be asked for.

Each option is declared here alone. The command line and the Python functions are made from these
classes, and the text below a field is its help. A command's positional arguments are in a class of
their own, which it derives from last so that they come first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token

from ..model.redaction import Redactor
from ..model.settings import parse_seconds, parse_threads


def _threads(_: type, tokens: Sequence[Token]) -> int:
    return parse_threads(tokens[0].value)


def _seconds(_: type, tokens: Sequence[Token]) -> float:
    return parse_seconds(tokens[0].value, str(tokens[0].keyword).lstrip("-"))


Seconds = Annotated[float | None, Parameter(converter=_seconds)]
Budget = Annotated[Seconds, Parameter(help="A pairing's seconds after each cell's first pair.")]
Config = Annotated[str | None, Parameter(help="The asv config, if it has another name.")]
Share = Annotated[str | None, Parameter(help="Only this share of the work, such as 2/4.")]
Repo = Annotated[str | None, Parameter(help="Commits of nabla or JAX, with today's workloads.")]
Packages = Annotated[
    Sequence[str], Parameter(name="--with", help="Also install this, such as jaxlib==0.11.2.")
]
NO_FLAG = Parameter(parse=False)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    # A folder in it, from which paths are also shown.
    project: Annotated[Path, NO_FLAG] = field(default_factory=Path.cwd)
    bench: Annotated[Sequence[str], Parameter(alias="-b")] = ()
    """Only the cells whose names match, as in asv."""
    backend: Sequence[str] = ()
    """Only the cells of this backend."""
    pytest: str | None = None
    """The tests at this path that use `benchmark`."""
    k: Annotated[str | None, Parameter(name="-k")] = None
    """Only these of them, as in pytest."""
    config: Config = None
    profile: str | None = None
    """quick, standard or full. The default is quick."""
    deadline: Seconds = None
    """The seconds that each cell may take."""
    threads: Annotated[int | None, Parameter(converter=_threads)] = None
    """The number of cores to use. The default is all."""
    python: str | None = None
    """The interpreter to measure under."""
    # Only the commands that declare these two again have flags for them.
    budget: Annotated[float | None, NO_FLAG] = None
    keep_disturbed: Annotated[bool, NO_FLAG] = False

    @property
    def names_commits(self) -> bool:
        """Whether they name any of the project's own, besides HEAD."""
        given = vars(self)
        named = [given.get(name) for name in ("base", "head", "good", "range", "revision")]
        is_own = any(each not in (None, "HEAD") and "==" not in str(each) for each in named)
        return (is_own or bool(given.get("base") and given.get("here"))) and not given.get("repo")

    def redactor(self, root: Path) -> Redactor:
        """Return one that also knows the secrets among these options."""
        given = vars(self)
        assignments = [*given.get("base_env", ()), *given.get("head_env", ())]
        variables = [(each.partition("=")[0], each.partition("=")[2]) for each in assignments]
        lists = (given.get(name, ()) for name in ("base_with", "head_with", "with_packages"))
        texts = [given.get("repo") or "", *(text for each in lists for text in each)]
        return Redactor(root, variables, texts)


@dataclass(frozen=True, kw_only=True)
class RecordOptions(Options):
    budget: Budget = None
    keep_disturbed: bool = False
    """Keep the figures that other work disturbed."""
    again: bool = False
    """Also measure the cells that are stored."""
    shard: Share = None
    pair_parents: bool = False
    """Also pair each commit with its parent."""
    no_confirm: bool = False
    """Leave proposed steps unpaired."""
    no_site: bool = False
    """Do not build the site."""


@dataclass(frozen=True)
class _Range:
    range: str | None = None
    """A commit, A..B, NEW or ALL. The default is HEAD."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(RecordOptions, _Range):
    here: bool = False
    """The working tree, in the current environment. Nothing is built or kept."""


@dataclass(frozen=True)
class _Releases:
    package: str
    """jax, numpy, nabla-ml or max."""
    versions: Sequence[str]
    """Releases or A..B. With --repo, a range of commits."""


@dataclass(frozen=True, kw_only=True)
class HistoryOptions(RecordOptions, _Releases):
    repo: Repo = None
    with_packages: Packages = ()


@dataclass(frozen=True, kw_only=True)
class JudgeOptions(Options):
    budget: Budget = None
    threshold: Sequence[str] = ()
    """PHASE=PERCENT, the smallest change worth reporting. By default steady=2."""
    limit: Sequence[str] = ()
    """PHASE=PERCENT, the slowdown that a pass rules out. By default steady=10."""


@dataclass(frozen=True)
class _TwoSides:
    base: str | None = None
    """The commit that you had."""
    head: str | None = None
    """The commit to judge."""


@dataclass(frozen=True, kw_only=True)
class CompareOptions(JudgeOptions, _TwoSides):
    here: bool = False
    """The working tree in place of HEAD."""
    base_env: Sequence[str] = ()
    """NAME=VALUE, a variable for the base."""
    head_env: Sequence[str] = ()
    """NAME=VALUE, a variable for the head."""
    base_with: Sequence[str] = ()
    """A package for the base, such as jax==0.11.0."""
    head_with: Sequence[str] = ()
    """A package for the head."""
    repo: Repo = None
    with_packages: Packages = ()
    all: bool = False
    """Also time what is known not to have changed."""
    tips: bool = False
    """BASE itself, and not where HEAD forked from it."""
    accept: Sequence[str] = ()
    """List a matching slowdown, changed result or lost cell without failing."""
    shard: Share = None


@dataclass(frozen=True)
class _Ends:
    good: str
    """A commit, or a release such as jax==0.11.0."""
    bad: str
    """A later one."""


@dataclass(frozen=True, kw_only=True)
class BisectOptions(JudgeOptions, _Ends):
    pass


@dataclass(frozen=True)
class _Explained:
    revision: str | None = None
    """A script, or the commit of a cell. The default is HEAD."""
    passed_on: Sequence[str] = ()
    """The script's own arguments, after --."""


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(Options, _Explained):
    here: bool = False
    """The working tree, in the current environment."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class InitOptions:
    project: Annotated[Path, NO_FLAG] = field(default_factory=Path.cwd)
    benchmarks: str | None = None
    """The folder in which the workloads are to go."""
    package: str | None = None
    """The folder of your package."""
    extra: Sequence[str] = ()
    """Also install this extra."""
    group: Sequence[str] = ()
    """Also install this dependency group."""
    source: str | None = None
    """The address from which the workflows install phasebench."""
    no_ci: bool = False
    """Write no workflow."""
    history: bool = False
    """Also write a workflow for the history."""
    shards: int = 1
    """The number of machines for the check."""
