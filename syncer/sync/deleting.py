"""Finds out what a delete would take along, so that `plan.protection` can decide on it."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, dig, kind_of
from syncer.kube.cluster import Cluster
from syncer.kube.errors import ApiError
from syncer.kube.listing import WHOLE, objects
from syncer.plan import protection
from syncer.plan.kinds import runs, table
from syncer.plan.protection import Proposal, Stake, Verdict
from syncer.sync import occupants

_JOB = "Job.batch"


async def judge(
    proposal: Proposal, member: Cluster, host: Cluster | None = None, finishing: Iterable[Key] = ()
) -> Verdict:
    """Nothing deletes a copy without asking here first. `finishing` are left to run to the end."""
    if objection := protection.objection(proposal):
        return objection
    user = await occupants.needed_by(member, finishing, proposal.key)
    stake = Stake(user=user) if user else await _stake(proposal, member, host)
    return protection.weigh(proposal, stake)


async def _stake(proposal: Proposal, member: Cluster, host: Cluster | None) -> Stake:
    key, deletion = proposal.key, proposal.deletion
    if key.kind in protection.CONTAINERS:
        return Stake(contents=await occupants.inside(member, key, proposal.live))
    if protection.may_take_dependents(proposal):
        return Stake()
    on_member = _Dependents(member, key, proposal.live["metadata"]["uid"])
    if proposal.unasked:
        return Stake(owned=await on_member.first())
    # Its other owners may be going in the same batch, so one link to it is enough.
    owned = await on_member.first_precious(owners=any)
    if owned and host and deletion and deletion.version:
        # The host has collected its own by now, so we read it as it was. That works for about
        # five minutes; after that, or without the right, we have no proof.
        on_host = _Dependents(host, key, deletion.uid, at=deletion.version)
        with suppress(ApiError):
            return Stake(owned, lost_on_host=bool(await on_host.first_precious(owners=all)))
    runs_job = _JOB in table.row(key.kind).children and await _runs_job(member, proposal)
    return Stake(owned, runs_job=runs_job, unreadable=on_member.unreadable)


async def _runs_job(member: Cluster, cron_job: Proposal) -> bool:
    """Its status leaves out a Job that was started by hand, but needs no right to list them."""
    uid, jobs = cron_job.live["metadata"]["uid"], member.catalog.preferred(_JOB)
    assert jobs
    try:
        async for _, job in objects(member.client, jobs, cron_job.key.namespace, accept=WHOLE):
            if runs.job(job) is runs.Run.RUNNING and any(o["uid"] == uid for o in _owners(job)):
                return True
    except ApiError as error:
        if error.code != 403:
            raise
    return bool(dig(cron_job.live, "status", "active"))


class _Dependents:
    """What a cluster's garbage collector would delete after one object."""

    def __init__(self, cluster: Cluster, key: Key, uid: str, at: str = "") -> None:
        # Why a kind that we looked at was left out.
        self.unreadable: str | None = None
        self._cluster = cluster
        self._namespace = key.namespace
        self._uid = uid
        self._at = at
        self._lists: dict[str, dict[str, tuple[Key, Obj]]] = {}

    async def first(self) -> Key | None:
        for resource in self._kinds():
            for key, obj in (await self._list(resource)).values():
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
        return list(filter(self._in_reach, self._cluster.catalog.resources()))

    def _in_reach(self, resource: Resource) -> bool:
        """A namespaced object can own only what is in its namespace."""
        listable = resource.syncable and not table.row(resource.id).never
        return listable and (resource.namespaced or not self._namespace)

    async def _owner(self, reference: Obj) -> Obj | None:
        resource = self._cluster.catalog.preferred(kind_of(reference))
        if resource is None or not self._in_reach(resource):
            return None
        found = (await self._list(resource)).get(reference["uid"])
        return found[1] if found else None

    async def _list(self, resource: Resource) -> dict[str, tuple[Key, Obj]]:
        if resource.id not in self._lists:
            listed = self._lists[resource.id] = {}
            try:
                found = objects(self._cluster.client, resource, self._namespace, at=self._at)
                listed |= {o["metadata"]["uid"]: (key, o) async for key, o in found if _owners(o)}
            except ApiError as error:
                if error.code == 403:
                    self.unreadable = str(error)
                elif error.code != 404:
                    raise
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
