"""Deleting a namespace or a CRD on the host takes everything in it, and rarely on purpose.

So a removal is held when what contained its source is going, gone or made anew, unless the
container's own copy is annotated allow-delete. Both are read live: a cache would show the contents
going first.
"""

from datetime import datetime, timedelta
from enum import Enum, auto

from syncer.api import marks
from syncer.api.builtin import DEFINITIONS, NAMESPACES, builtin_kind
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj
from syncer.kube.cluster import Cluster
from syncer.kube.errors import ApiError
from syncer.kube.listing import METADATA_ONLY
from syncer.plan import holds
from syncer.plan.deletion import Deletion
from syncer.plan.kinds import table
from syncer.plan.managed_fields import OUR_MANAGER
from syncer.plan.protection import allows_delete
from syncer.plan.states import Problem
from syncer.sync.workplace import Workplace

NAMESPACE_UNREADABLE = "NamespaceUnreadable"
# Between two clusters. Deleting a namespace takes longer than this.
CLOCK_SKEW = timedelta(seconds=2)


class _Unread(Enum):
    ABSENT = auto()
    FORBIDDEN = auto()


async def lost_with_either(
    place: Workplace, key: Key, resource: Resource, live: Obj, deletion: Deletion | None
) -> Problem | None:
    """For a copy whose source was deleted."""
    since = _last_known_to_exist(live, deletion)
    lost = await lost_with_namespace(place, key, since)
    return lost or await _lost_with_kind(place, key, resource, since)


def _last_known_to_exist(live: Obj, deletion: Deletion | None) -> datetime:
    """A time, by the host's clock, at which the copy's source was there."""
    if deletion and deletion.created:
        return datetime.fromisoformat(deletion.created)
    metadata = live["metadata"]
    ours = (e for e in metadata.get("managedFields") or () if e.get("manager") == OUR_MANAGER)
    written = max([metadata["creationTimestamp"], *(entry.get("time", "") for entry in ours)])
    return datetime.fromisoformat(written) + CLOCK_SKEW


async def lost_with_namespace(place: Workplace, key: Key, since: datetime | None) -> Problem | None:
    if not key.namespace:
        return None
    host, namespace = place.host.cluster, Key(table.NAMESPACE, "", key.namespace)
    found = await _read(host, NAMESPACES, namespace)
    if found is _Unread.FORBIDDEN:
        # Roles go with their namespace, so reading the source showed that it stands. Wider
        # rights show nothing of the sort.
        if not await _may_list(host, key.kind, ""):
            return None
        return Problem(
            NAMESPACE_UNREADABLE,
            f"we cannot tell whether namespace {key.namespace} is being deleted on the host."
            " Grant get on namespaces there.",
        )
    if _stands(found, since):
        return None
    if _permits(place, namespace, await _read(place.cluster, NAMESPACES, namespace)):
        return None
    return Problem(holds.NAMESPACE_GONE, f"namespace {key.namespace} was deleted on the host.")


async def _lost_with_kind(
    place: Workplace, key: Key, resource: Resource, since: datetime
) -> Problem | None:
    host = place.host.cluster
    lost = Problem(holds.KIND_GONE, f"the host stopped serving the kind {key.kind}.")
    served = host.catalog.preferred(key.kind) is not None
    if builtin_kind(key.kind) or "." not in resource.group:
        return None if served else lost
    definition = Key(table.DEFINITION, "", f"{resource.plural}.{resource.group}")
    found = await _read(host, DEFINITIONS, definition)
    if _stands(found, since):
        # A CRD that serves no version hides its objects, and has not deleted them.
        return None if served else lost
    on_member = await _read(place.cluster, DEFINITIONS, definition)
    if found is not _Unread.FORBIDDEN and _permits(place, definition, on_member):
        return None
    had_definition = isinstance(found, dict) or (
        found is _Unread.ABSENT and isinstance(on_member, dict)
    )
    if had_definition or not served:
        return lost
    # It may never have had a CRD. Discovery lags, though: this raises if the kind has just gone.
    await _may_list(host, key.kind, key.namespace)
    return None


def _stands(found: Obj | _Unread, since: datetime | None) -> bool:
    """One that was made after `since` is not the one that held the source."""
    if not isinstance(found, dict) or found["metadata"].get("deletionTimestamp"):
        return False
    return not since or datetime.fromisoformat(found["metadata"]["creationTimestamp"]) <= since


def _permits(place: Workplace, key: Key, found: Obj | _Unread) -> bool:
    return (
        isinstance(found, dict)
        and marks.is_copy(key, found)
        and place.settings.owner in marks.owners(key, found)
        and allows_delete(found)
    )


async def _read(cluster: Cluster, resource: Resource, key: Key) -> Obj | _Unread:
    try:
        return await cluster.client.find(resource.path(key)) or _Unread.ABSENT
    except ApiError as error:
        if error.code != 403:
            raise
        return _Unread.FORBIDDEN


async def _may_list(cluster: Cluster, kind: str, namespace: str) -> bool:
    if (resource := cluster.catalog.preferred(kind)) is None:
        return False
    try:
        path = resource.collection(namespace)
        await cluster.client.fetch(path, params={"limit": "1"}, accept=METADATA_ONLY)
    except ApiError as error:
        if error.code != 403:
            raise
        return False
    return True
