"""Whether deleting a copy and creating it again would get past a refusal, and is safe.

An immutable field and plain invalid input are both 422, with no common wording. A dry-run POST
tells them apart: if all that is wrong with the new object is that the old one exists, it is valid.
"""

import re

from syncer.api.objects import Obj, dig
from syncer.kube.errors import ApiError
from syncer.sync.writer import Writer

_TAKEN_PORT = re.compile(r"Invalid value: (\d+): provided port is already allocated")


def names_fields(error: ApiError) -> bool:
    """An admission denial can be a 422 too, but it names no field."""
    return error.code == 422 and bool(error.causes) and all(c.get("field") for c in error.causes)


def immutable(member: str, field: str) -> ApiError:
    """The refusal that a server owes us where it would take a PUT and keep the old value."""
    details = {"causes": [{"field": field}]}
    message = f"{field} cannot be changed in place"
    status = {"code": 422, "reason": "Invalid", "message": message, "details": details}
    return ApiError(member, status, method="PUT")


def refused_fields(error: ApiError) -> str:
    return ", ".join(sorted({str(cause["field"]) for cause in error.causes}))


async def could_create(writer: Writer, body: Obj, live: Obj) -> bool:
    try:
        await writer.create(body, dry_run=True)
    except ApiError as error:
        return error.reason == "AlreadyExists" or _only_its_own_ports(error, live)
    # The old one has gone meanwhile; the delete's precondition will say so.
    return True


def _only_its_own_ports(error: ApiError, live: Obj) -> bool:
    """Ports are allocated before the name is looked at."""
    ports = dig(live, "spec", "ports")
    held = {str(dig(port, "nodePort")) for port in ports} if isinstance(ports, list) else set()
    taken = [_TAKEN_PORT.search(cause.get("message", "")) for cause in error.causes]
    return bool(taken) and all(match and match[1] in held for match in taken)
