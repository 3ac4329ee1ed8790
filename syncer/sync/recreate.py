"""Deleting a copy so that it can be created again, where that gets past a refusal and is safe.

An immutable field and plain invalid input are both 422, with no common wording. A dry-run POST
tells them apart: if all that is wrong with the new object is that the old one exists, it is valid.
"""

import re

from syncer.api.objects import Obj, dig
from syncer.kube.errors import ApiError
from syncer.plan.decision import Claim
from syncer.plan.kinds import table
from syncer.plan.states import State, Status, pending
from syncer.sync.attempt import Attempt
from syncer.sync.outcome import Outcome, Retry

_TAKEN_PORT = re.compile(r"Invalid value: (\d+): provided port is already allocated")


def names_fields(error: ApiError) -> bool:
    """An admission denial can be a 422 too, but it names no field."""
    return error.code == 422 and bool(error.causes) and all(c.get("field") for c in error.causes)


async def make_way(attempt: Attempt, refusal: ApiError, *, drifted: bool) -> Outcome | None:
    """None once the copy is deleted. Raises `refusal` if the new object is at fault."""
    record, desired = attempt.record, attempt.desired
    body = desired.to_create()
    if not await _could_create(attempt, body):
        raise refusal
    if obstacle := _why_not(attempt, drifted):
        fields = ", ".join(sorted({str(cause["field"]) for cause in refusal.causes}))
        differing = ", ".join(attempt.blame(body)[1])
        message = f"{fields} cannot be changed in place (it differs at {differing}). {obstacle}"
        return Outcome(Status(State.FAILED, "Immutable", message), Retry.BACKOFF)
    if record.want != desired:
        return Outcome(pending("Busy", "its source has changed again"), 0.0)
    await attempt.writer.delete(attempt.copy.uid, attempt.copy.version)
    why = "drift" if drifted else "host change"
    attempt.place.journal.wrote(
        "delete", "deleted to recreate", record.key, why, policy=desired.policy.name
    )
    return None


def _why_not(attempt: Attempt, drifted: bool) -> str | None:
    if table.row(attempt.record.key.kind).precious:
        return "This kind is never recreated: undo the change, or add it to keepOnMember."
    if attempt.claim is Claim.UNMARKED:
        return "It is not ours yet, so we do not delete it: remove it on the member."
    if not attempt.desired.recipe.creates:
        return "It has finished on the host, so we do not run it again: delete the copy."
    if not drifted and attempt.desired.policy.spec.on_immutable != "Recreate":
        return "Undo the change, or set onImmutable: Recreate."
    return None


async def _could_create(attempt: Attempt, body: Obj) -> bool:
    try:
        await attempt.writer.create(body, dry_run=True)
    except ApiError as error:
        return error.reason == "AlreadyExists" or _only_its_own_ports(error, attempt.live)
    # The old one has gone meanwhile; the delete's precondition will say so.
    return True


def _only_its_own_ports(error: ApiError, live: Obj | None) -> bool:
    """Ports are allocated before the name is looked at."""
    ports = dig(live, "spec", "ports")
    held = {str(dig(port, "nodePort")) for port in ports} if isinstance(ports, list) else set()
    taken = [_TAKEN_PORT.search(cause.get("message", "")) for cause in error.causes]
    return bool(taken) and all(match and match[1] in held for match in taken)
