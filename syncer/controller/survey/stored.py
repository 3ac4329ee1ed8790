"""What the installed controller has written on the host, and whether it is still running.

This takes plain lists of our two resources and of Leases: no member, and no member's credentials.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import orjson

from syncer.api.builtin import LEASES
from syncer.api.model import MEMBERS, POLICIES
from syncer.api.objects import Obj, dig
from syncer.controller.options import Options
from syncer.controller.preview import NOT_INSTALLED
from syncer.controller.roster import LEADER
from syncer.controller.session import DEFAULT_SYSTEM_NAMESPACE
from syncer.controller.survey.findings import NOTHING_SELECTED, Finding
from syncer.errors import InputError
from syncer.kube.auth import kubeconfig
from syncer.kube.client import Client
from syncer.kube.errors import ApiError

TIMEOUT_SECONDS = 20
_STOPPED = (
    "no controller holds a Lease, so nothing is being synced and this status may be old."
    " Look at the pods in namespace {}."
)
_UNSEEN = "the controller has not reported on this version yet. If that lasts, check that it runs."


@dataclass(frozen=True)
class Stored:
    policies: list[Obj]
    members: list[Obj]
    # None where no Lease tells: we may not read them, or it runs without --leader-elect.
    running: bool | None
    namespace: str

    def shares(self) -> dict[tuple[str, str], Obj]:
        """Counts and problems by policy and member. A policy lists only its worst members."""
        names = {_name(policy) for policy in self.policies}
        found = {
            (share["name"], _name(member)): share
            for member in self.members
            for share in _status(member, "policies")
            if share["name"] in names
        }
        return found | {
            (_name(policy), share["name"]): share
            for policy in self.policies
            for share in _status(policy, "members")
        }

    def down(self) -> dict[str, Finding]:
        return {
            _name(member): Finding(ready["reason"], ready["message"], member=_name(member))
            for member in self.members
            if (ready := _not_ready(member))
        }

    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(self._findings()))

    def _findings(self) -> Iterator[Finding]:
        if self.running is False:
            yield Finding("ControllerStopped", _STOPPED.format(self.namespace))
        for policy in self.policies:
            name, ready = _name(policy), _not_ready(policy)
            if _is_unseen(policy):
                yield Finding("NotObserved", _UNSEEN, policy=name)
            elif ready and ready["reason"] in (NOTHING_SELECTED, "InvalidSpec"):
                yield Finding(ready["reason"], ready["message"], policy=name)
            for problem in _status(policy, "problems"):
                yield Finding(problem["reason"], problem["message"], policy=name)
        for member in filter(_is_unseen, self.members):
            yield Finding("NotObserved", _UNSEEN, member=_name(member))
        down = self.down()
        yield from down.values()
        for (name, where), share in sorted(self.shares().items()):
            for problem in share.get("problems", ()):
                subject, reason = problem.get("object", ""), problem.get("reason", "")
                if subject or where not in down or reason != down[where].reason:
                    message, state = problem.get("message", ""), problem.get("state", "")
                    yield Finding(reason, message, name, where, subject, state)


def _name(obj: Obj) -> str:
    return str(obj["metadata"]["name"])


def _status(obj: Obj, field: str) -> list[Obj]:
    return dig(obj, "status", field) or []


def _not_ready(obj: Obj) -> Obj | None:
    failing = (each for each in _status(obj, "conditions") if each["status"] == "False")
    return next(({"message": ""} | each for each in failing if each["type"] == "Ready"), None)


def _is_unseen(obj: Obj) -> bool:
    return bool(dig(obj, "status", "observedGeneration") != obj["metadata"]["generation"])


@asynccontextmanager
async def host_client(options: Options) -> AsyncIterator[Client]:
    client = Client(
        "host", kubeconfig.from_files("host", options.host_kubeconfig, options.host_context)
    )
    try:
        yield client
    finally:
        await asyncio.shield(client.close())


async def read_stored(client: Client, options: Options) -> Stored:
    namespace = options.system_namespace or kubeconfig.pod_namespace() or DEFAULT_SYSTEM_NAMESPACE
    try:
        policies, members = [
            (await client.get(resource.collection(), timeout=TIMEOUT_SECONDS))["items"]
            for resource in (POLICIES, MEMBERS)
        ]
    except ApiError as error:
        if error.code == 404:
            raise InputError(NOT_INSTALLED) from None
        raise
    holders = {dig(member, "status", "holder") for member in members}
    return Stored(policies, members, await _is_running(client, namespace, holders), namespace)


async def _is_running(client: Client, namespace: str, holders: set[str]) -> bool | None:
    try:
        reply = await client.fetch(LEASES.collection(namespace), timeout=TIMEOUT_SECONDS)
    except ApiError:
        return None
    ours = [
        lease["spec"]
        for lease in orjson.loads(reply.body)["items"]
        if _name(lease) == LEADER or dig(lease, "spec", "holderIdentity") in holders - {None, ""}
    ]
    # The server's clock, since a laptop's is more often wrong.
    now = server_time(reply.headers.get("Date")) or datetime.now(UTC)
    return any(_is_held(lease, now) for lease in ours) if ours else None


def _is_held(lease: Obj, now: datetime) -> bool:
    if not lease.get("holderIdentity") or not lease.get("renewTime"):
        return False
    lasts = timedelta(seconds=lease.get("leaseDurationSeconds", 0))
    return now < datetime.fromisoformat(lease["renewTime"]) + lasts


def server_time(date_header: str | None) -> datetime | None:
    try:
        return parsedate_to_datetime(date_header or "").astimezone(UTC)
    except ValueError:
        return None
