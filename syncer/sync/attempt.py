"""What one pass over a wanted copy knows of the member's object, and how it finds out more."""

from syncer.api import marks
from syncer.api.objects import Obj
from syncer.api.pointers import format_pointer
from syncer.kube.errors import ApiError
from syncer.plan.authorship import blame
from syncer.plan.content import changed_paths
from syncer.plan.copy import Copy, read_copy
from syncer.plan.decision import Claim, claim
from syncer.plan.render import Desired
from syncer.sync.ledger import Record
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer

MOST_PATHS = 8


class Attempt:
    def __init__(self, place: Workplace, record: Record, desired: Desired) -> None:
        self.place = place
        self.record = record
        self.desired = desired
        self.writer = Writer(place.link.client, desired.recipe.resource, record.key)
        # From the cache, until `look` has read the object itself.
        self.seen = record.copy
        self.has_looked = False
        self.live: Obj | None = None
        self.claim = Claim.OURS

    @property
    def copy(self) -> Copy:
        """`seen`, for the steps that are only taken when there is one."""
        assert self.seen is not None
        return self.seen

    async def look(self) -> None:
        record, events = self.record, self.record.events
        self.live, self.has_looked = await self.writer.get(), True
        self.seen, self.claim = None, Claim.OURS
        if self.live is not None:
            owners = marks.owners(record.key, self.live)
            self.claim = claim(owners, self.place.settings.owner, was_ours=record.was_ours)
            self.seen = self.read(self.live)
        ours = self.live if self.claim is Claim.OURS else None
        self.place.copies.remember(record, events, ours, self.seen)

    async def put(self, *, dry_run: bool = False) -> Obj:
        if field := self.copy.stuck_at:
            # The server would take the PUT and keep the old value, so we refuse in its place.
            status = {
                "code": 422,
                "reason": "Invalid",
                "message": f"{field} cannot be changed in place",
                "details": {"causes": [{"field": field}]},
            }
            raise ApiError(self.place.link.client.name, status, method="PUT")
        return await self.writer.replace(self.desired.to_replace(self.copy), dry_run=dry_run)

    async def dry_run(self) -> Obj | None:
        """What the member would store. None when it refuses: the real write will say why."""
        try:
            return await self.put(dry_run=True)
        except ApiError as error:
            if error.code in (409, 429) or error.code >= 500:
                raise
            return None

    def read(self, obj: Obj) -> Copy:
        return read_copy(obj, self.writer.resource, self.desired.local)

    def differences(self, one: Obj, other: Obj) -> list[tuple[str, ...]]:
        return changed_paths(one, other, self.desired.local)

    def blame(self, expected: Obj | None) -> tuple[str, tuple[str, ...]]:
        """Who made the live object differ from `expected`, and where. No path means deleted."""
        if self.live is None or expected is None:
            return "unknown", ()
        paths = self.differences(self.live, expected)
        return blame(self.live, paths), tuple(map(format_pointer, paths[:MOST_PATHS])) or ("/",)
