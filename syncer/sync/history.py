"""What we have seen happen for one member, and could not read back from either cluster.

It outlasts the member's connection, which new credentials replace, but not the process.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

from syncer.api.objects import Key
from syncer.plan.deletion import Deletion


@dataclass(frozen=True)
class History:
    # The host's deletes that the member's copies have not followed yet.
    deletions: dict[Key, Deletion] = field(default_factory=dict)
    # While the member has no usable credentials: the keys that it had.
    unattended: set[Key] = field(default_factory=set)
    # By policy, when its recent removals were made.
    removals: defaultdict[str, deque[float]] = field(default_factory=lambda: defaultdict(deque))

    def note(self, key: Key, deletion: Deletion) -> None:
        """A copy that is still at an earlier source's work goes on with it."""
        earlier = self.deletions.get(key)
        self.deletions[key] = (
            replace(deletion, finished=True) if earlier and earlier.finished else deletion
        )
