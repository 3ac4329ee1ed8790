"""The state of a copy, in the words that status, metrics and commands use."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    SYNCED = "Synced"
    PENDING = "Pending"
    DRIFTED = "Drifted"
    CONFLICT = "Conflict"
    CONTESTED = "Contested"
    HELD = "Held"
    SUSPENDED = "Suspended"
    FAILED = "Failed"

    @property
    def good(self) -> bool:
        return self in (State.SYNCED, State.SUSPENDED)


@dataclass(frozen=True, slots=True)
class Status:
    state: State
    reason: str = ""
    message: str = ""
    # It may well mend with no help, so `--once` waits for it.
    transient: bool = False
    # It waits for a finalizer on the member, which may never let go.
    obstructed: bool = False

    @property
    def stuck(self) -> bool:
        """Pending, but on something that the member is unlikely to sort out by itself."""
        lasting = ("KindNotServed", "NoSharedVersion", "NamespaceTerminating")
        return self.obstructed or self.reason in lasting


@dataclass(frozen=True, slots=True)
class Problem:
    """Something wrong with a whole policy or member."""

    reason: str
    message: str


SYNCED = Status(State.SYNCED)
QUEUED = Status(State.PENDING, "Queued", "waiting for its turn", transient=True)


def pending(reason: str, message: str) -> Status:
    return Status(State.PENDING, reason, message, transient=True)
