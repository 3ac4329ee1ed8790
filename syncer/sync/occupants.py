"""What on a member would be lost, or broken, by deleting a copy."""

from collections.abc import Iterable

from syncer.api.builtin import RBAC
from syncer.api.objects import Key, Obj, dig, kind_id, kind_of
from syncer.api.policy import FOLLOWABLE
from syncer.kube.cluster import Cluster
from syncer.kube.errors import ApiError
from syncer.kube.listing import WHOLE, objects
from syncer.plan.kinds import made, skips, table
from syncer.plan.source import skip_of


async def inside(cluster: Cluster, key: Key, live: Obj) -> str | None:
    """Something that deleting this Namespace or CRD would take along."""
    if key.kind == table.DEFINITION:
        resource = cluster.catalog.preferred(
            kind_id(live["spec"]["group"], live["spec"]["names"]["kind"])
        )
        if resource is None:
            return "objects that we cannot list"
        async for other, _ in objects(cluster.client, resource, ""):
            return str(other)
        return None
    if cluster.catalog.broken_groups:
        return f"objects of {min(cluster.catalog.broken_groups)}, for all that discovery can tell"
    for resource in cluster.catalog.resources():
        if resource.namespaced and resource.syncable and not table.row(resource.id).never:
            async for other, obj in objects(cluster.client, resource, key.name):
                if not await _is_furniture(cluster, other, obj):
                    return str(other)
    return None


async def is_built_in(cluster: Cluster, key: Key, obj: Obj) -> bool:
    """Whether the cluster puts it in every namespace, by its own word or its maker's."""
    row = table.row(key.kind)
    if key.name in row.undeletable or skip_of(key, obj) is skips.BUILT_IN:
        return True
    for maker in made.account_makers(key) if key.kind == table.ACCOUNT else ():
        resource = cluster.catalog.preferred(maker.kind)
        if resource and await cluster.client.find(resource.path(maker)):
            return True
    return False


async def pod_using(cluster: Cluster, key: Key) -> str | None:
    refers_to = table.row(table.POD).refers_to
    pods = cluster.catalog.preferred(table.POD)
    assert refers_to and pods
    async for pod, obj in objects(cluster.client, pods, key.namespace, accept=WHOLE):
        running = dig(obj, "status", "phase") not in ("Succeeded", "Failed")
        if running and (key.kind, key.name) in refers_to(obj):
            return pod.name
    return None


async def needed_by(cluster: Cluster, runs: Iterable[Key], key: Key) -> Key | None:
    """The first of these Jobs and Pods that names this object, or has its rights from it.

    A Helm hook's account, rights and configuration are cleaned up together with its Job.
    """
    grants = table.row(key.kind).rank in (table.Rank.ROLE, table.Rank.BINDING)
    for run in runs if grants or key.kind in FOLLOWABLE else ():
        rule, resource = table.row(run.kind).refers_to, cluster.catalog.preferred(run.kind)
        assert rule and resource
        if key.namespace in ("", run.namespace) and (
            live := await cluster.client.find(resource.path(run))
        ):
            named = [Key(kind, run.namespace, name) for kind, name in rule(live) if name]
            if key in (await _rights_of(cluster, named) if grants else named):
                return run
    return None


async def _rights_of(cluster: Cluster, named: list[Key]) -> list[Key]:
    """The bindings for the account among these, and their roles, as far as we may see them."""
    found = []
    for account in (each for each in named if each.kind == "ServiceAccount"):
        for kind, scope in (("RoleBinding", account.namespace), ("ClusterRoleBinding", "")):
            resource = cluster.catalog.preferred(kind_id(RBAC, kind))
            assert resource
            try:
                async for key, binding in objects(cluster.client, resource, scope, accept=WHOLE):
                    subjects = binding.get("subjects") or ()
                    if account in (
                        (s["kind"], s.get("namespace", scope), s["name"]) for s in subjects
                    ):
                        role = binding["roleRef"]
                        home = scope if role["kind"] == "Role" else ""
                        found += [key, Key(kind_id(RBAC, role["kind"]), home, role["name"])]
            except ApiError as error:
                if error.code != 403:
                    raise
    return found


async def _is_furniture(cluster: Cluster, key: Key, obj: Obj) -> bool:
    """What every namespace has, what is going anyway, or what an owner beside it answers for."""
    metadata, catalog = obj["metadata"], cluster.catalog
    if metadata.get("deletionTimestamp"):
        return True
    # Its owner may be on its way out and leaving it behind.
    if table.row(key.kind).precious:
        return False
    owners = [catalog.preferred(kind_of(each)) for each in metadata.get("ownerReferences") or ()]
    if owners and all(owner and owner.namespaced for owner in owners):
        return True
    return await is_built_in(cluster, key, obj)
