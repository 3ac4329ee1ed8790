"""How a pass over a key ends, including every way in which a member can refuse a request."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from syncer.api.objects import Key
from syncer.kube.errors import ApiError
from syncer.plan.copy import Copy
from syncer.plan.kinds import table
from syncer.plan.kinds.parents import Parent
from syncer.plan.states import SYNCED, State, Status, pending


class Retry(Enum):
    NEVER = auto()
    # After a delay that grows with each such outcome in a row.
    BACKOFF = auto()


@dataclass(frozen=True, slots=True)
class Outcome:
    """With no status, there is no copy to speak of."""

    status: Status | None
    retry: Retry | float = Retry.NEVER


IN_SYNC = Outcome(SYNCED)
NOTHING = Outcome(None)
SUPERSEDED = Outcome(pending("Busy", "its source has changed again"), 0.0)
MISSING_PREREQUISITE = "MissingPrerequisite"

_ADMISSION = re.compile(r"""(webhook|ValidatingAdmissionPolicy) ["']([-.\w]+)["']""")
_MISSING = re.compile(r'" not found|no PriorityClass with name|status unknown for quota')


def refused(key: Key, error: ApiError) -> Outcome:
    message = str(error)
    admission = _ADMISSION.search(error.message)
    if admission and table.row(key.kind).confidential:
        message += f" It came from {admission[1]} {admission[2]}."
    if error.code == 404 and not error.is_status:
        status = pending("KindNotServed", message)
    elif admission:
        down = "failed calling webhook" in error.message
        status = Status(State.FAILED, "WebhookUnavailable" if down else "Denied", message, down)
    elif error.code in (403, 404) and _MISSING.search(error.message):
        status = pending(MISSING_PREREQUISITE, message)
    elif error.code >= 500 or error.code in (405, 409, 429):
        status = Status(State.FAILED, "ServerError", message, transient=True)
    elif error.code == 403:
        reason = "QuotaExceeded" if "exceeded quota" in error.message else "Forbidden"
        status = Status(State.FAILED, reason, message)
    elif "strict decoding error" in error.message:
        fix = " The member's schema lacks a field: upgrade it there, or override the field away."
        status = Status(State.FAILED, "UnknownField", message + fix)
    else:
        status = Status(State.FAILED, "Invalid", message)
    return Outcome(status, Retry.BACKOFF)


def terminating(copy: Copy) -> Status:
    finalizers = ", ".join(copy.held_by or ()) or "its own clean-up"
    return pending(
        "Terminating",
        f"the copy is being deleted and waits for {finalizers}. We never remove a finalizer:"
        " if it stays, look at the controller that owns it.",
    )


def conflict(key: Key, owners: set[str]) -> Status:
    if owners:
        return Status(
            State.CONFLICT,
            "OtherOwner",
            f"it is a copy that belongs to owner {', '.join(sorted(owners))}. Have that owner"
            " release it, or exclude it here.",
        )
    ways = "Remove it there, exclude it, or" if table.row(key.kind).stateless else "Exclude it, or"
    return Status(
        State.CONFLICT,
        "NotOurs",
        f"the member has its own object of this name. {ways} set onConflict: Adopt.",
    )


def issued_on_member(parent: Parent) -> Status:
    return Status(
        State.CONFLICT,
        "IssuedOnMember",
        f"the member has its own, issued for {parent}, and that is never adopted. Copy {parent}"
        " too, or exclude this one.",
    )


def hosts_identifier(path: tuple[str, ...]) -> Status:
    return Status(
        State.FAILED,
        "HostsIdentifier",
        f"the copy has the host's value of {path[-1]}, so both clusters use one address. Take"
        " it off on the member, which then gets its own, or set the member's own value there.",
    )
