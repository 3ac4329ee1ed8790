"""From KIND/NAME, as a person types it, to the key of one object."""

from contextlib import suppress

from syncer.api.catalog import Catalog, Resource
from syncer.api.names import matches_pattern
from syncer.api.objects import Key
from syncer.controller.preview import Preview, resolve_kind
from syncer.errors import InputError, SyncerError
from syncer.kube.errors import ApiError
from syncer.kube.listing import METADATA_ONLY, pages


def resource_for(spelling: str, catalog: Catalog) -> Resource:
    kinds = resolve_kind(spelling, catalog)
    if len(kinds) > 1:
        raise InputError(f"{spelling!r} stands for several kinds. Name one, such as {kinds[0]}.")
    return catalog.kinds[kinds[0]][0]


async def locate(
    preview: Preview, resource: Resource, namespace: str, name: str, patterns: tuple[str, ...]
) -> Key:
    """With no namespace, the one among `patterns` that has such an object or a copy of it."""
    if not resource.namespaced:
        if namespace:
            raise InputError(f"{resource.id} has no namespace. Write {resource.id}/{name}.")
        return Key(resource.id, "", name)
    if namespace or (len(patterns) == 1 and "*" not in patterns[0]):
        return Key(resource.id, namespace or patterns[0], name)
    found = await _namespaces_with(preview, resource, name)
    found = {each for each in found if any(matches_pattern(p, each) for p in patterns)} or found
    if not found:
        raise SyncerError(
            f"found no {resource.id} named {name!r}. Check the name, or give its namespace:"
            f" {resource.id}/NAMESPACE/{name}."
        )
    keys = [Key(resource.id, each, name) for each in sorted(found)]
    if len(keys) > 1:
        raise InputError(
            f"{len(keys)} namespaces have a {resource.id} named {name!r}. Say which, as in"
            f" {keys[0]} or {keys[1]}."
        )
    return keys[0]


async def _namespaces_with(preview: Preview, resource: Resource, name: str) -> set[str]:
    """Where the policies look; failing that, anywhere on the host."""
    engine = preview.engine
    copies = (r.key for each in engine.members.values() for r in each.ledger.of_kind(resource.id))
    known = (*engine.host.all_keys(), *copies)
    found = {key.namespace for key in known if (key.kind, key.name) == (resource.id, name)}
    if found:
        return found
    client, named = engine.host.cluster.client, {"fieldSelector": f"metadata.name={name}"}
    with suppress(ApiError):  # Rights may be limited to some namespaces.
        async for items, _ in pages(client, resource.collection(), named, accept=METADATA_ONLY):
            found.update(item["metadata"]["namespace"] for item in items)
    return found
