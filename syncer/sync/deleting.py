"""Finds out what a delete would take along, so that `plan.protection` can decide on it."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, kind_of
from syncer.kube.errors import ApiError
from syncer.kube.link import Link
from syncer.kube.listing import objects
from syncer.plan import protection
from syncer.plan.kinds import table
from syncer.plan.protection import Proposal, Stake, Verdict
from syncer.sync import occupants


async def judge(proposal: Proposal, member: Link, host: Link | None = None) -> Verdict:
    """Nothing deletes a copy without asking here first."""
    return protection.objection(proposal) or protection.weigh(
        proposal, await _stake(proposal, member, host)
    )


async def _stake(proposal: Proposal, member: Link, host: Link | None) -> Stake:
    key, deletion = proposal.key, proposal.deletion
    if key.kind in protection.CONTAINERS:
        return Stake(contents=await occupants.inside(member, key, proposal.live))
    if protection.may_take_dependents(proposal):
        return Stake()
    on_member = _Dependents(member, key, proposal.live["metadata"]["uid"])
    if proposal.unasked:
        return Stake(owned=await on_member.first())
    try:
        # Its other owners may be going in the same batch, so one link to it is enough.
        owned = await on_member.first_precious(owners=any)
    except ApiError as error:
        if error.code != 403:
            raise
        return Stake(unreadable=str(error))
    if owned and host and deletion and deletion.version:
        # The host has collected its own by now, so we read it as it was. That works for about
        # five minutes; after that, or without the right, we have no proof.
        on_host = _Dependents(host, key, deletion.uid, at=deletion.version)
        with suppress(ApiError):
            return Stake(owned, lost_on_host=bool(await on_host.first_precious(owners=all)))
    return Stake(owned)


class _Dependents:
    """What a cluster's garbage collector would delete after one object."""

    def __init__(self, link: Link, key: Key, uid: str, at: str = "") -> None:
        self._link = link
        self._namespace = key.namespace
        self._uid = uid
        self._at = at
        self._lists: dict[str, dict[str, tuple[Key, Obj]]] = {}

    async def first(self) -> Key | None:
        """Of any kind that we may list."""
        for resource in self._kinds():
            try:
                listed = await self._list(resource)
            except ApiError as error:
                if error.code not in (403, 404):
                    raise
                continue
            for key, obj in listed.values():
                if any(owner["uid"] == self._uid for owner in _owners(obj)):
                    return key
        return None

    async def first_precious(self, owners: Callable[[Iterable[bool]], bool]) -> Key | None:
        """`owners` says how many of an object's owners must go for it to count: any, or all."""

        async def goes(obj: Obj, path: tuple[str, ...]) -> bool:
            fates = []
            for reference in _owners(obj):
                uid = reference["uid"]
                # Owners can form a ring.
                owner = None if uid in (self._uid, *path) else await self._owner(reference)
                fates.append(uid == self._uid or bool(owner and await goes(owner, (*path, uid))))
            return bool(fates) and owners(fates)

        for resource in self._kinds():
            if table.row(resource.id).precious:
                for key, obj in (await self._list(resource)).values():
                    if not _is_expendable(key, obj) and await goes(obj, ()):
                        return key
        return None

    def _kinds(self) -> list[Resource]:
        return list(filter(self._in_reach, self._link.catalog.resources()))

    def _in_reach(self, resource: Resource) -> bool:
        """A namespaced object can own only what is in its namespace."""
        listable = resource.syncable and not table.row(resource.id).never
        return listable and (resource.namespaced or not self._namespace)

    async def _owner(self, reference: Obj) -> Obj | None:
        resource = self._link.catalog.preferred(kind_of(reference))
        if resource is None or not self._in_reach(resource):
            return None
        found = (await self._list(resource)).get(reference["uid"])
        return found[1] if found else None

    async def _list(self, resource: Resource) -> dict[str, tuple[Key, Obj]]:
        if resource.id not in self._lists:
            found = objects(self._link.client, resource, self._namespace, at=self._at)
            self._lists[resource.id] = {
                obj["metadata"]["uid"]: (key, obj) async for key, obj in found if _owners(obj)
            }
        return self._lists[resource.id]


def _owners(obj: Obj) -> list[Obj]:
    return obj["metadata"].get("ownerReferences") or []


def _is_expendable(key: Key, obj: Obj) -> bool:
    """It is going anyway, or is the claim of an ephemeral volume, which never outlives its pod."""
    return bool(obj["metadata"].get("deletionTimestamp")) or any(
        kind_of(owner) == table.POD and key.name.startswith(f"{owner['name']}-")
        for owner in _owners(obj)
        if owner.get("controller")
    )
