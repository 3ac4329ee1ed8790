"""Writes status and Events to our resources on the host.

Once a second, if anything has changed, each draft is compared with the status that is stored. A
write carries the resourceVersion that it was compared with, so one that lands late, from a process
that has lost its Lease meanwhile, is refused.
"""

import asyncio
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from http import HTTPStatus

import structlog

from syncer.api.objects import Key, Obj
from syncer.controller import status
from syncer.controller.drafts import Draft, drafts
from syncer.controller.role import Role
from syncer.controller.session import Session
from syncer.kube.client import Client
from syncer.kube.errors import ApiError, Fenced, KubeError
from syncer.kube.events import EventRecorder
from syncer.sync.engine import Engine
from syncer.sync.settings import Notice

log = structlog.get_logger()

PERIOD_SECONDS = 1.0
# A first list that takes longer is called slow.
LIST_SECONDS = 5.0
# After a restart or a handover the stored status is usually still right, so it stays this long
# rather than flicker through Unknown.
WARM_UP_SECONDS = 5.0
# How long a status stays when only the wording of its messages is out of date.
REWORD_SECONDS = 60.0


class _Stopwatch:
    """Times how long each name has been among those given, without a break."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._since: dict[str, float] = {}
        # Whether some name will become overdue if nothing else happens.
        self.running = False

    def overdue(self, names: Iterable[str]) -> set[str]:
        now = time.monotonic()
        self._since = {name: self._since.get(name, now) for name in names}
        overdue = {name for name, since in self._since.items() if now - since > self._limit}
        self.running = len(overdue) < len(self._since)
        return overdue


class Publisher:
    def __init__(self, session: Session, client: Client, role: Role) -> None:
        self._inputs = session.inputs
        self._host = session.host
        self._client = client
        self._role = role
        self._events = EventRecorder(client, role.identity)
        # An installed controller speaks for the host's resources; a run from files does not.
        self._active = session.inputs.host_policies is not None
        self._listing = _Stopwatch(LIST_SECONDS)
        self._warming = _Stopwatch(WARM_UP_SECONDS)
        self._rewording = _Stopwatch(REWORD_SECONDS)
        # By uid: the resources that are past warming up; and the resourceVersion that we last
        # replaced, with the state of the inputs at that time.
        self._warm: set[str] = set()
        self._replaced: dict[str, tuple[str, int]] = {}
        self._complaint = ""

    def notice(self, notice: Notice) -> None:
        inputs = self._inputs
        mirror = inputs.host_policies if notice.policy else inputs.host_members
        obj = mirror.objects.get(notice.policy or notice.member) if mirror else None
        if self._active and mirror and obj:
            resource = mirror.resource
            regarding = {"apiVersion": resource.api_version, "kind": resource.kind}
            message = f"{notice.member}: {notice.message}" if notice.policy else notice.message
            self._events.record(regarding | obj["metadata"], notice.reason, message)

    async def run(self, engine: Engine) -> None:
        if not self._active:
            return
        role, watches = self._role, (self._listing, self._warming, self._rewording)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._events.run())
            published = None
            while True:
                revision = (engine.revision, self._inputs.revision, role.leads(), role.holders())
                if self._host.up and (revision != published or any(w.running for w in watches)):
                    written = [self._write(*change) for change in self._changes(engine)]
                    published = revision if all(await asyncio.gather(*written)) else None
                await asyncio.sleep(PERIOD_SECONDS)

    def _changes(self, engine: Engine) -> list[tuple[Draft, Obj]]:
        slow = self._listing.overdue(n for n in engine.policies if not engine.is_planned(n))
        due = self._warmed_up(list(drafts(engine, self._inputs, self._role, slow)))
        self._replaced = {d.uid: self._replaced[d.uid] for d in due if d.uid in self._replaced}
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        changes, reworded = [], set()
        for draft in due:
            stored = draft.stored
            value = status.with_conditions(
                draft.fields, draft.verdicts, draft.generation, stored, now
            )
            version, inputs = self._replaced.get(draft.uid, (None, None))
            # Our last write has not come back through the watch yet; when it does, we look again.
            if value == stored or version == draft.obj["metadata"]["resourceVersion"]:
                continue
            changes.append((draft, value))
            # Whoever has just edited something is waiting for the new message.
            if inputs == self._inputs.changed.count and status.same_facts(value, stored):
                reworded.add(draft.uid)
        waiting = reworded - self._rewording.overdue(reworded)
        return [(draft, value) for draft, value in changes if draft.uid not in waiting]

    def _warmed_up(self, drafted: list[Draft]) -> list[Draft]:
        """Leaves out what is only passing, where the stored status answers the same question."""
        transient = {
            draft.uid
            for draft in drafted
            if draft.stored.get("observedGeneration") == draft.generation
            and status.same_members(draft.stored, draft.fields)
            and (not draft.known or (draft.progressing and draft.uid not in self._warm))
        }
        waiting = transient - self._warming.overdue(transient)
        self._warm = {d.uid for d in drafted if d.uid in self._warm or d.uid not in waiting}
        return [draft for draft in drafted if draft.uid not in waiting]

    async def _write(self, draft: Draft, value: Obj) -> bool:
        resource, inputs = draft.resource, self._inputs.changed.count
        metadata = {key: draft.obj["metadata"][key] for key in ("name", "uid", "resourceVersion")}
        body: Obj = {
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": metadata,
        }
        body["status"] = value
        path = resource.path(Key(resource.id, "", metadata["name"])) + "/status"
        try:
            saved = await self._client.request("PUT", path, body=body, timeout=10)
        except KubeError as error:
            self._complain(error)
            return False
        # An older CRD drops fields, and a write that then changes nothing has no echo to wait for.
        echoed = saved["metadata"]["resourceVersion"] != metadata["resourceVersion"]
        self._replaced[draft.uid] = metadata["resourceVersion"] if echoed else "", inputs
        self._complaint = ""
        return True

    def _complain(self, error: KubeError) -> None:
        code = error.code if isinstance(error, ApiError) else None
        if isinstance(error, Fenced) or code in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
            return
        if (complaint := f"{type(error).__name__} {code}") != self._complaint:
            self._complaint = complaint
            log.warning(f"cannot write status: {error}")
