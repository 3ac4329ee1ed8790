"""Deleting a copy so that it can be created again, where that is of use and allowed.

An immutable field and plain invalid input are both 422, with no common wording. A dry-run POST
tells them apart: if all that is wrong with the new object is that the old one exists, it is valid.
"""

import re
from dataclasses import replace

from syncer.api.objects import Obj, dig
from syncer.kube.errors import ApiError
from syncer.plan.decision import Ownership
from syncer.plan.protection import IMMUTABLE, STILL_RUNNING, Cause, Delete, Proposal
from syncer.plan.states import State, Status
from syncer.sync import containers, deleting, holding
from syncer.sync.attempt import Attempt
from syncer.sync.outcome import SUPERSEDED, Outcome, Retry

_TAKEN_PORT = re.compile(r"Invalid value: (\d+): provided port is already allocated")
_NOT_OURS = Status(
    State.FAILED, IMMUTABLE, "It is not ours yet. Change the source to match it, or exclude it."
)


def names_fields(error: ApiError) -> bool:
    """An admission denial can be a 422 too, but it names no field."""
    return error.code == 422 and bool(error.causes) and all(c.get("field") for c in error.causes)


async def get_past(attempt: Attempt, refusal: ApiError, *, drifted: bool) -> Outcome | None:
    """None once the copy is deleted. Raises `refusal` if the new object is at fault."""
    if await _refusal_to_create(attempt):
        raise refusal
    outcome = await _delete(attempt, Cause.DRIFT if drifted else Cause.HOST_CHANGE)
    if outcome and (status := outcome.status) and status.reason == IMMUTABLE:
        fields = ", ".join(sorted({str(cause["field"]) for cause in refusal.causes}))
        differing = ", ".join(attempt.blame(attempt.body())[1])
        cause = f"{fields} cannot be changed in place (it differs at {differing})."
        return Outcome(replace(status, message=f"{cause} {status.message}"), Retry.BACKOFF)
    return outcome


async def run_again(attempt: Attempt) -> Outcome | None:
    """For a Job or a Pod whose source was made again. None once the copy is deleted."""
    if refusal := await _refusal_to_create(attempt):
        raise refusal
    return await _delete(attempt, Cause.HOST_CHANGE)


async def _delete(attempt: Attempt, cause: Cause) -> Outcome | None:
    place, record, desired, live = attempt.place, attempt.record, attempt.desired, attempt.live
    assert live is not None
    if attempt.ownership is Ownership.UNMARKED:
        return Outcome(_NOT_OURS)
    key, deletion = record.key, attempt.deletion
    resource = desired.recipe.resource
    if (
        deletion
        and deletion.version
        and await containers.lost_with_either(place, key, resource, live, deletion)
    ):
        deletion = deletion.as_accident()
    proposal = Proposal(key, live, cause, desired.policy.spec, deletion, desired, desired.source)
    verdict = await deleting.judge(proposal, place.cluster, place.host.cluster)
    if verdict is STILL_RUNNING:
        return await holding.wait_for_end(place, record, attempt.writer, STILL_RUNNING)
    if isinstance(verdict, Status):
        return Outcome(verdict)
    assert isinstance(verdict, Delete)
    if record.want != desired:
        return SUPERSEDED
    try:
        await attempt.writer.delete(attempt.copy.uid, attempt.copy.version, verdict.cascade)
    except ApiError as error:
        if error.code in (404, 409):
            return None  # It changed while we asked, so the pass looks again.
        raise
    why = "drift" if cause is Cause.DRIFT else "host change"
    details = {"policy": desired.policy.name, "cascade": verdict.cascade}
    place.journal.wrote("delete", "deleted to recreate", record.key, why, **details)
    return None


async def _refusal_to_create(attempt: Attempt) -> ApiError | None:
    try:
        await attempt.writer.create(attempt.desired.to_create(), dry_run=True)
    except ApiError as error:
        in_its_way = error.reason == "AlreadyExists" or _only_its_own_ports(error, attempt.live)
        return None if in_its_way else error
    # The old one has gone meanwhile; the delete's precondition will say so.
    return None


def _only_its_own_ports(error: ApiError, live: Obj | None) -> bool:
    """Ports are allocated before the name is looked at."""
    ports = dig(live, "spec", "ports")
    held = {str(dig(port, "nodePort")) for port in ports} if isinstance(ports, list) else set()
    taken = [_TAKEN_PORT.search(cause.get("message", "")) for cause in error.causes]
    return bool(taken) and all(match and match[1] in held for match in taken)
