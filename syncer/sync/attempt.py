"""What one pass over a wanted copy knows of the member's object, and how it finds out more."""

from syncer.api import marks
from syncer.api.objects import Obj
from syncer.api.pointers import format_pointer
from syncer.kube.errors import ApiError
from syncer.plan.content import changed_paths
from syncer.plan.copy import Copy, read_copy
from syncer.plan.decision import Ownership, Receipt, ownership
from syncer.plan.managed_fields import blame
from syncer.plan.render import Desired
from syncer.sync.admission import Fields, Update, only_adds, plan_update, update_body
from syncer.sync.ledger import Record
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer, subresources_for

MOST_PATHS = 8


class Attempt:
    def __init__(self, place: Workplace, record: Record, desired: Desired) -> None:
        self.place = place
        self.record = record
        self.desired = desired
        self.writer = Writer(place.cluster.client, desired.recipe.resource, record.key)
        # From the cache, until `look` has read the object itself.
        self.seen = record.copy
        self.has_looked = False
        self.live: Obj | None = None
        self.ownership = Ownership.OURS
        # The host's delete of an earlier source, which the copy has not followed yet.
        self.deletion = place.history.deletions.get(record.key)
        # For `live`, once `plan_update` has asked the member.
        self.update: Update | None = None

    @property
    def copy(self) -> Copy:
        """`seen`, for the steps that are only taken when there is one."""
        assert self.seen is not None
        return self.seen

    @property
    def admitted(self) -> Fields | None:
        """What an update keeps of admission's work. None until `plan_update` has asked."""
        receipt, copy = self.record.receipt, self.copy
        if self.update:
            return self.update.admitted
        if not receipt or receipt.copy.uid != copy.uid:
            return () if copy.view in copy.hash.split(".") else None
        return only_adds(self.desired, receipt.admitted)

    def receipt(self, copy: Copy) -> Receipt:
        """For this state of the object that we have looked at or updated."""
        admitted = () if copy.view == self.desired.hash else self.admitted
        return Receipt(self.desired.hash, copy, only_adds(self.desired, admitted))

    async def look(self) -> None:
        record, events = self.record, self.record.events
        self.live, self.has_looked = await self.writer.get(), True
        self.seen, self.ownership, self.update = None, Ownership.OURS, None
        if self.live is not None:
            owners = marks.owners(record.key, self.live)
            self.ownership = ownership(owners, self.place.settings.owner, was_ours=record.was_ours)
            self.seen = self.read(self.live)
        ours = self.live if self.ownership is Ownership.OURS else None
        self.place.copies.remember(record, events, ours, self.seen)

    async def plan_update(self) -> Update:
        assert self.live is not None
        if self.update is None:
            self.update = await plan_update(self.writer, self.desired, self.live, self.copy)
        return self.update

    def body(self) -> Obj:
        values = self.update.values if self.update else self.live
        return update_body(self.desired, self.copy, self.admitted or (), values)

    async def put(self) -> Obj:
        if field := self.copy.stuck_at:
            # The server would take the PUT and keep the old value, so we refuse in its place.
            status = {
                "code": 422,
                "reason": "Invalid",
                "message": f"{field} cannot be changed in place",
                "details": {"causes": [{"field": field}]},
            }
            raise ApiError(self.place.cluster.client.name, status, method="PUT")
        body = self.body()
        for name in subresources_for(self.writer.resource, self.live, body) if self.live else ():
            self.seen = self.read(await self.writer.replace(body, name))
            body = self.body()
        return await self.writer.replace(body)

    def read(self, obj: Obj) -> Copy:
        return read_copy(obj, self.writer.resource, self.desired.local)

    def differences(self, one: Obj, other: Obj) -> list[tuple[str, ...]]:
        return changed_paths(one, other, self.desired.local)

    def blame(self, expected: Obj | None) -> tuple[str, tuple[str, ...]]:
        """Who made the live object differ from `expected`, and where. No path means deleted."""
        if self.live is None or expected is None:
            return "unknown", ()
        fields = self.differences(self.live, expected)
        return blame(self.live, fields), tuple(map(format_pointer, fields[:MOST_PATHS])) or ("/",)
