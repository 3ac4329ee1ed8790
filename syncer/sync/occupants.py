"""What on a member would be lost, or broken, by deleting a copy."""

from syncer.api.catalog import Catalog
from syncer.api.objects import Key, Obj, dig, kind_id, kind_of
from syncer.kube.link import Link
from syncer.kube.listing import WHOLE, objects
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
        async for other, _ in objects(link.client, resource, ""):
            return str(other)
        return None
    if link.catalog.broken_groups:
        return f"objects of {min(link.catalog.broken_groups)}, for all that discovery can tell"
    for resource in link.catalog.resources():
        if resource.namespaced and resource.syncable and not table.row(resource.id).never:
            async for other, obj in objects(link.client, resource, key.name):
                if not _is_furniture(other, obj, link.catalog):
                    return str(other)
    return None


async def pod_using(link: Link, key: Key) -> str | None:
    refers_to = table.row(table.POD).refers_to
    pods = link.catalog.preferred(table.POD)
    assert refers_to and pods
    async for pod, obj in objects(link.client, pods, key.namespace, accept=WHOLE):
        running = dig(obj, "status", "phase") not in ("Succeeded", "Failed")
        if running and (key.kind, key.name) in refers_to(obj):
            return pod.name
    return None


async def refers_to(link: Link, user: Key, key: Key) -> bool:
    rule, resource = table.row(user.kind).refers_to, link.catalog.preferred(user.kind)
    assert rule and resource
    live = await link.client.find(resource.path(user))
    return live is not None and (key.kind, key.name) in rule(live)


def _is_furniture(key: Key, obj: Obj, catalog: Catalog) -> bool:
    """What every namespace has, what is going anyway, or what an owner beside it answers for."""
    metadata = obj["metadata"]
    if metadata.get("deletionTimestamp"):
        return True
    # Its owner may be on its way out and leaving it behind.
    if table.row(key.kind).precious:
        return False
    owners = [catalog.preferred(kind_of(each)) for each in metadata.get("ownerReferences") or ()]
    if owners and all(owner and owner.namespaced for owner in owners):
        return True
    return key.name in table.row(key.kind).undeletable or skip_of(key, obj) is skips.BUILT_IN
