"""What a pair of workers can show about their programs without a clock."""

from ..analysis.verdict import ProgramChange
from ..worker.requests import Examine, IdentifyCall
from .pairs import BASE, HEAD, WorkerPair

SAME_CALL = "both sides call the same program on the same arguments, with no Python around it"


def program_change(pair: WorkerPair) -> ProgramChange | None:
    """It has to come before the workers validate."""
    if not pair.lives[HEAD].cell.backend.lowers:
        return None
    found = pair.answers(Examine())
    base, head = found[BASE], found[HEAD]
    if base is None or head is None:
        return None
    same: bool | None = None
    if any(head.counts.get(name, count) != count for name, count in base.counts.items()):
        same = False
    elif base.identity and head.identity:
        versions = [life.environment["versions"] for life in pair.lives.values()]
        same = base.identity == head.identity and versions[0] == versions[1]
    return ProgramChange(same, base.counts, head.counts)


def is_same_call(pair: WorkerPair) -> bool:
    """For warm workers with the same program."""
    digests = pair.answers(IdentifyCall())
    return digests[BASE] == digests[HEAD] != ""
