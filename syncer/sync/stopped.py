"""Keeps the other policies off the copies of a stopped one: refused, with no last good version.

Nothing of a refused spec counts, not even what it selects. So the marks on the copies alone say
what is that policy's, and we read them before another policy writes.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.objects import Key, annotations_of
from syncer.plan.autoscaling import keeps_replicas
from syncer.plan.kinds import table
from syncer.plan.planner import Blocked
from syncer.plan.render import Desired
from syncer.plan.selection import HostView, Undecided, origins
from syncer.plan.states import QUEUED, State, Status
from syncer.sync.ledger import Record
from syncer.sync.member import Member
from syncer.sync.outcome import Outcome, Retry

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class StoppedPolicies:
    names: Collection[str]
    host: HostView
    members: Collection[Member]

    def freezes(self, record: Record | None) -> Blocked | None:
        """What a copy of a stopped policy is to be, whoever else selects its source."""
        if (policy := self._policy_of(record)) is None:
            return None
        message = f"policy {policy} is invalid, so its copy stays as it is. Correct the policy."
        return Blocked(Status(State.SUSPENDED, "InvalidPolicy", message), policy)

    async def withholds(self, member: Member, record: Record, want: Desired) -> Outcome | None:
        """Why another policy may not write here, though the member shows no such copy."""
        if not self.names:
            return None
        try:
            cause = self._autoscaler(member, want)
            if not (cause or record.copy or record.was_ours):
                cause = self._owner(member, want) or self._elsewhere(record.key)
                cause = cause or await self._unlabelled(member, want)
        except Undecided:
            return Outcome(QUEUED, POLL_SECONDS)
        if not cause:
            return None
        message = f"not written: {cause}, which is invalid. Correct that policy, or delete it."
        return Outcome(Status(State.FAILED, "Withheld", message), Retry.BACKOFF)

    def _elsewhere(self, key: Key) -> str | None:
        """The stopped policy may well want it here too, with other content."""
        for member in self.members:
            if not member.problem and (policy := self._look(member, key)):
                return f"its copy on {member.name} belongs to policy {policy}"
        return None

    def _owner(self, member: Member, want: Desired) -> str | None:
        """The member makes the children of a copied owner."""
        for owner in origins(want.source, self.host, member.target):
            if policy := self._look(member, owner):
                return f"its owner {owner} is a copy of policy {policy}"
        return None

    def _autoscaler(self, member: Member, want: Desired) -> str | None:
        """We would undo each of its decisions."""
        key, recipe = want.source.key, want.recipe
        if "scale" not in recipe.resource.subresources or keeps_replicas(recipe, self.host):
            return None
        for other in self._autoscalers(member, key.namespace):
            if policy := self._policy_of(other):
                source = self.host.source(other.key)
                if source and key in source.references:
                    return f"its autoscaler {other.key} is a copy of policy {policy}"
        return None

    async def _unlabelled(self, member: Member, want: Desired) -> str | None:
        """The watch misses a copy that has lost our label, or is a laptop run's."""
        key = want.source.key
        live = await member.client.find(want.recipe.resource.path(key))
        if live and marks.is_copy(key, live):
            policy = annotations_of(live).get(marks.POLICY)
            if policy in self.names:
                return f"the member's object is marked as a copy of policy {policy}"
        return None

    def _autoscalers(self, member: Member, namespace: str) -> Iterable[Record]:
        for kind in table.AUTOSCALERS:
            _require_list(member, kind, namespace)
            yield from (r for r in member.ledger.of_kind(kind) if r.key.namespace == namespace)

    def _look(self, member: Member, key: Key) -> str | None:
        _require_list(member, key.kind, key.namespace)
        return self._policy_of(member.ledger.get(key))

    def _policy_of(self, record: Record | None) -> str | None:
        """What we wrote or counted it as outlasts whatever a member does to the copy."""
        if record is None or not self.names:
            return None
        copy = record.receipt.copy if record.receipt else record.copy
        policies = record.policy, copy.policy if copy else None
        return next((policy for policy in policies if policy in self.names), None)


def _require_list(member: Member, kind: str, namespace: str) -> None:
    """Raises Undecided until the member has shown its copies of this kind, or refused to."""
    if not member.cluster.up:
        raise Undecided(f"{member.name} is not connected yet")
    if resource := member.place.resource(kind):
        watches = member.place.copies.watch(resource, namespace)
        if not (watches.listed(namespace) or watches.error(namespace)):
            raise Undecided(f"{member.name} has not listed {kind} yet")
