"""The two ways in which things go wrong: for the whole command, or for one cell."""

from enum import StrEnum

# In an environment whose framework could not be put in place. It holds the reason.
GAP_FILE = "phasebench-gap.txt"
DOES_NOT_INSTALL = "the framework does not install"


class UserError(Exception):
    """Stops a command. The message names the cause and the remedy, and needs no traceback."""


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    WRONG = "wrong"
    FAILED = "failed"

    @property
    def broken(self) -> bool:
        return self not in (Status.OK, Status.SKIPPED)


class CellError(Exception):
    """Ends one cell without a number."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(f"{status}: {reason}")
        self.status = status
        self.reason = reason


class Unsupported(CellError):
    """Skips a cell that cannot run here, with the reason."""

    def __init__(self, reason: str) -> None:
        super().__init__(Status.SKIPPED, reason)


class ProofFailed(CellError):
    """A sample did not measure what its phase promises."""

    def __init__(self, reason: str) -> None:
        super().__init__(Status.FAILED, reason)
