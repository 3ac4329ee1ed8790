"""What on a member would be lost, or broken, by deleting a copy."""

from collections.abc import AsyncIterator

from syncer.api.catalog import Catalog, Resource
from syncer.api.objects import Key, Obj, dig, kind_id, kind_of
from syncer.kube.link import Link
from syncer.kube.listing import METADATA_ONLY, pages
from syncer.plan.kinds import skips, table
from syncer.plan.source import skip_of


async def inside(link: Link, key: Key, live: Obj) -> str | None:
    """Something that deleting this Namespace or CRD would take along."""
    if key.kind == table.DEFINITION:
        resource = link.catalog.preferred(
            kind_id(live["spec"]["group"], live["spec"]["names"]["kind"])
        )
        if resource is None:
            return "objects that we cannot list"
        async for other, _ in _objects(link, resource, "", METADATA_ONLY):
            return str(other)
        return None
    if link.catalog.broken_groups:
        return f"objects of {min(link.catalog.broken_groups)}, for all that discovery can tell"
    for resource in link.catalog.resources():
        if resource.namespaced and resource.syncable and not table.row(resource.id).never:
            async for other, obj in _objects(link, resource, key.name, METADATA_ONLY):
                if not _is_furniture(other, obj, link.catalog):
                    return str(other)
    return None


async def pod_using(link: Link, key: Key) -> str | None:
    refers_to = table.row(table.POD).refers_to
    pods = link.catalog.preferred(table.POD)
    assert refers_to and pods
    async for pod, obj in _objects(link, pods, key.namespace, "application/json"):
        running = dig(obj, "status", "phase") not in ("Succeeded", "Failed")
        if running and (key.kind, key.name) in refers_to(obj):
            return pod.name
    return None


def _is_furniture(key: Key, obj: Obj, catalog: Catalog) -> bool:
    """What every namespace has, what is going anyway, or what an owner beside it answers for."""
    metadata = obj["metadata"]
    if metadata.get("deletionTimestamp"):
        return True
    owners = [catalog.preferred(kind_of(each)) for each in metadata.get("ownerReferences") or ()]
    if owners and all(owner and owner.namespaced for owner in owners):
        return True
    return key.name in table.row(key.kind).undeletable or skip_of(key, obj) is skips.BUILT_IN


async def _objects(
    link: Link, resource: Resource, namespace: str, accept: str
) -> AsyncIterator[tuple[Key, Obj]]:
    async for items, _ in pages(link.client, resource.collection(namespace), {}, accept=accept):
        for item in items:
            metadata = item["metadata"]
            yield Key(resource.id, metadata.get("namespace", ""), metadata["name"]), item
