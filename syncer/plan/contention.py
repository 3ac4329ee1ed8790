"""Backing off from a rival that keeps changing one copy."""

from dataclasses import dataclass

from syncer.api.states import Reason, State, Status

FREE_REPAIRS = 5
FIRST_DELAY = 0.1
LONGEST_DELAY = 60.0
CONTESTED_AFTER = 8
# Twice an autoscaler's period, so that a fight with one is seen as a fight.
QUIET_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class Contention:
    """The repairs of one copy since it was last left in peace."""

    repairs: int
    repaired_at: float
    rival: str
    paths: tuple[str, ...]

    @property
    def status(self) -> Status | None:
        """None until there have been enough repairs to call the copy contested."""
        contested = self.repairs >= CONTESTED_AFTER
        return Status(State.CONTESTED, Reason.CONTESTED, self._describe()) if contested else None

    def until_next_repair(self, now: float) -> float:
        if self.repairs < FREE_REPAIRS:
            return 0
        delay = min(FIRST_DELAY * 2.0 ** min(self.repairs - FREE_REPAIRS, 20), LONGEST_DELAY)
        return max(0, self.repaired_at + delay - now)

    def until_over(self, now: float) -> float:
        return max(0, self.repaired_at + QUIET_SECONDS - now)

    def _describe(self) -> str:
        if not self.paths:
            return "something keeps deleting it. Stop that, or exclude the object from the policy."
        listed = ", ".join(f'"{path}"' for path in self.paths)
        return (
            f"{self.rival} keeps changing {', '.join(self.paths)}. Stop it, or let it win with a"
            f" keepOnMember entry for this object with paths: [{listed}]."
        )


def after_repair(
    earlier: Contention | None, now: float, rival: str, paths: tuple[str, ...]
) -> Contention:
    return Contention(earlier.repairs + 1 if earlier else 1, now, rival, paths)
