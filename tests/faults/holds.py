"""A copy that was once seen to be held stays so, until its source is back or it is pruned."""

from tests.faults.content import hold_reason, is_terminating, mark
from tests.faults.promises import Promise, Violation


class Holds:
    """One member's. `copies` has those that are held, by key."""

    def __init__(self, member):
        self.copies = {}
        self._member = member

    def check(self, present, excused):
        """`excused` has the keys whose source is back, or whose copy a person has deleted."""
        held = {key: copy for key, copy in present.items() if _is_held(copy) and key not in excused}
        for key in self.copies.keys() - held.keys() - excused:
            what = "the hold on" if key in present and not is_terminating(present[key]) else "held"
            raise Violation(
                Promise.NO_SURPRISE_DELETE,
                f"{self._member.name} lost {what} {'/'.join(key)}"
                f" ({hold_reason(self.copies[key])}), with no prune and no source",
            )
        self.copies = held

    def end(self):
        """Returns the keys that were held."""
        keys, self.copies = list(self.copies), {}
        return keys


def _is_held(copy):
    """Without our label it is out of sight of `prune`, and is left behind."""
    return hold_reason(copy) and mark(copy, "owner", "labels") and not is_terminating(copy)
