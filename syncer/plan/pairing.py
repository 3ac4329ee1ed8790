"""Which copied volume a claim must be bound to, so that a member has the host's pairs.

Left to itself, a member's binder gives a claim any volume that fits, and that cannot be undone.
"""

import orjson

from syncer.plan.kinds import table
from syncer.plan.kinds.storage import Claim, Pairing, Volume
from syncer.plan.selection import Selector, Target, Undecided
from syncer.plan.source import Source


def volume_for(source: Source, selector: Selector, member: Target) -> Pairing | None:
    """None where the member is to find the claim a volume of its own."""
    claim = source.binding
    if not isinstance(claim, Claim) or not selector.may_send(table.VOLUME, "", member):
        return None
    if not claim.volume:
        return _for_unbound(source, claim, selector, member)
    found = selector.host.relative(table.VOLUME, "", claim.volume)
    if found is None and "volumeName" not in _spec(source):
        raise Undecided(f"its volume {claim.volume} is not on the host")
    if found and isinstance(found.binding, Volume) and selector.sends(found.key, member):
        return Pairing(claim.volume, found.binding.terms.storage_class)
    return None


def _for_unbound(
    source: Source, claim: Claim, selector: Selector, member: Target
) -> Pairing | None:
    choices = []
    for each in selector.host.every(table.VOLUME, ""):
        if not isinstance(volume := each.binding, Volume) or volume.phase in ("Released", "Failed"):
            continue
        reserved = volume.claim == (source.key.namespace, source.key.name)
        if reserved and claim.terms.size <= volume.terms.size and selector.sends(each.key, member):
            return Pairing(each.key.name, volume.terms.storage_class)
        if claim.could_take(volume, each.labels) and selector.sends(each.key, member):
            choices.append(volume)
    # Only a binder makes a volume Available. A host without one is not waited for in vain.
    about_to_bind = len(choices) > 1 or any(each.phase == "Available" for each in choices)
    if about_to_bind and _binds_at_once(claim, selector):
        raise Undecided(
            "the host has not bound it yet, and the member could choose another of the copied"
            " volumes. If this lasts, set its spec.volumeName."
        )
    return None


def _binds_at_once(claim: Claim, selector: Selector) -> bool:
    """Otherwise it may wait for a pod, which the host need never run."""
    name = claim.terms.storage_class
    found = selector.host.relative(table.STORAGE_CLASS, "", name) if name else None
    if not isinstance(found, Source):
        return found is None
    return bool(found.body) and orjson.loads(found.body).get("volumeBindingMode") == "Immediate"


def _spec(source: Source) -> dict[str, object]:
    return orjson.loads(source.body or b"{}").get("spec") or {}
