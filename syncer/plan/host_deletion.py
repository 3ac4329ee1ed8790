"""How the host deleted a source, as far as its watch showed."""

from dataclasses import dataclass, replace
from enum import StrEnum

from syncer.api import marks
from syncer.api.objects import Obj, annotations_of
from syncer.plan.kinds import table


class Cascade(StrEnum):
    BACKGROUND = "Background"
    FOREGROUND = "Foreground"
    ORPHAN = "Orphan"


# The garbage collector's finalizers, which are the only trace of how a delete cascades.
CASCADES = {"orphan": Cascade.ORPHAN, "foregroundDeletion": Cascade.FOREGROUND}


@dataclass(frozen=True, slots=True, eq=False)
class Deletion:
    """A delete of a source that the host's watch showed us."""

    cascade: Cascade
    # The source was a Job or a Pod that had finished, so this was a clean-up and no cancellation.
    finished: bool
    # The source did not allow deletion by then, whatever a copy that is behind still says.
    protected: bool = False
    uid: str = ""
    created: str = ""
    # The host's resourceVersion when the delete began. All that the source owned still stood.
    version: str = ""

    def as_accident(self) -> "Deletion":
        """What the host lost by accident is no proof that a member's claims may go."""
        return replace(self, version="")


def read_deletion(kind: str, obj: Obj, earlier: Deletion | None) -> Deletion:
    """From an object that is going or has gone. `earlier` is from an earlier sight of it."""
    metadata, run = obj["metadata"], table.run_of(kind, obj)
    if earlier is None or earlier.uid != metadata["uid"]:
        earlier = Deletion(
            Cascade.BACKGROUND,
            # A cancelled Pod fails as it stops, so only the first sight tells.
            finished=bool(run and run.finished),
            protected=not marks.is_on(annotations_of(obj), marks.ALLOW_DELETE),
            uid=metadata["uid"],
            created=metadata["creationTimestamp"],
            version=metadata["resourceVersion"],
        )
    cascades = (CASCADES[name] for name in metadata.get("finalizers") or () if name in CASCADES)
    return replace(earlier, cascade=next(cascades, earlier.cascade))
