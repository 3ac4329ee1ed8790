"""Keeps two shards from writing to one cluster under two members' names.

A member claims its cluster through `status.clusterUID`, and is written to only while the host's
watch shows that claim and no other. A newcomer to a claimed cluster is refused. If two claim at
once, both stand still until the younger has been refused, which withdraws its claim.
"""

from syncer.api.objects import dig
from syncer.controller.mirror import Mirror
from syncer.kube.cluster import Identity
from syncer.sync.engine import Engine
from syncer.sync.identity import Refused, duplicate


class Claims:
    def __init__(self, members: Mirror) -> None:
        self._members = members
        self._clusters: dict[str, str | None] = {}
        self._claimants: dict[str, list[str]] = {}
        self._indexed_at = -1

    def vet(self, member: str, found: Identity) -> None:
        self._clusters[member] = found.uid
        claimants = self._claimants_of(found.uid)
        if claimants and claimants[0] != member:
            raise duplicate(member, claimants[0])

    def confirmed(self, member: str) -> bool:
        if (uid := self._clusters.get(member)) is None:
            return True  # Its kube-system is not ours to read, so there is nothing to compare.
        # A deleted member has no status to claim with, but may have a guard to lift.
        expected = [member] if member in self._members.objects else []
        return self._claimants_of(uid) == expected

    def enforce(self, engine: Engine) -> None:
        for name, member in engine.members.items():
            if member.cluster.up and member.cluster.identity:
                try:
                    self.vet(name, member.cluster.identity)
                except Refused as refusal:
                    member.cluster.drop(refusal)

    def _claimants_of(self, uid: str | None) -> list[str]:
        """The oldest first."""
        if self._indexed_at != self._members.events:
            self._indexed_at, self._claimants = self._members.events, {}
            objects = self._members.objects
            for name in sorted(
                objects, key=lambda name: (objects[name]["metadata"]["creationTimestamp"], name)
            ):
                if claimed := dig(objects[name], "status", "clusterUID"):
                    self._claimants.setdefault(claimed, []).append(name)
        return self._claimants.get(uid, []) if uid else []
