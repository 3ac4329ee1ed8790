"""What this process may speak and write for, at each moment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Role:
    identity: str
    # Whether it writes the policies' status.
    leads: Callable[[], bool]
    # Whether it writes this member's status.
    holds: Callable[[str], bool]
    # Whether it may write to this member.
    may_write: Callable[[str], bool]
    # With --shard: the live holder of each member that has one.
    holders: Callable[[], Mapping[str, str]] = dict


def sole(identity: str, held: Callable[[], bool]) -> Role:
    """One process does everything, for as long as `held`."""
    return Role(identity, leads=held, holds=lambda _: held(), may_write=lambda _: held())
