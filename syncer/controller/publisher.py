"""Writes status and Events to our resources on the host.

A status is written only when it differs from the one stored, and at most once a second.
"""

import asyncio
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import structlog

from syncer.api.objects import Key, Obj
from syncer.controller import status
from syncer.controller.mirror import Mirror
from syncer.controller.session import Session
from syncer.controller.status import Verdict
from syncer.kube.client import Client
from syncer.kube.errors import ApiError, KubeError
from syncer.kube.events import EventRecorder
from syncer.sync.engine import Engine
from syncer.sync.report import member_problem, report
from syncer.sync.settings import Notice

log = structlog.get_logger()

PERIOD_SECONDS = 1.0
# After a restart the stored status is usually still right, so "Unknown" would only flicker.
# This is also how long a first list may take before it is called slow.
WARM_UP_SECONDS = 5.0

_Wanted = tuple[Mirror, Obj, int, tuple[Obj, list[Verdict]]]


class Publisher:
    def __init__(self, session: Session, client: Client, identity: str) -> None:
        """`client` is fenced, so that a deposed leader writes no status."""
        self._inputs = session.inputs
        self._host = session.host
        self._client = client
        self._identity = identity
        self._events = EventRecorder(client, identity)
        # An installed controller speaks for the host's resources; a run from files does not.
        self._active = session.inputs.host_policies is not None
        self._unknown_since: dict[str, float] = {}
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
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._events.run())
            published = None
            while True:
                revision = (engine.revision, self._inputs.revision)
                if self._host.up and (revision != published or self._unknown_since):
                    written = [self._publish(*each) for each in self._wanted(engine)]
                    published = revision if all(await asyncio.gather(*written)) else None
                await asyncio.sleep(PERIOD_SECONDS)

    def _wanted(self, engine: Engine) -> Iterator[_Wanted]:
        inputs, reports, now = self._inputs, report(engine), time.monotonic()
        unknown = {
            name
            for name, each in reports.items()
            if not each.known or not all(share.known for share in each.members.values())
        }
        self._unknown_since = {name: self._unknown_since.get(name, now) for name in unknown}
        slow = {name for name in unknown if now - self._unknown_since[name] > WARM_UP_SECONDS}
        for mirror in filter(None, (inputs.host_policies, inputs.host_members)):
            for name, obj in mirror.objects.items():
                generation = obj["metadata"]["generation"]
                judged = (obj.get("status") or {}).get("observedGeneration") == generation
                if problem := inputs.invalid.get((mirror.resource.kind, name)):
                    yield mirror, obj, generation, status.refused_status(problem)
                elif mirror is inputs.host_policies:
                    given = engine.resources.get(name)
                    current = given and given.metadata.uid == obj["metadata"]["uid"]
                    if current and not (judged and name in unknown - slow):
                        wanted = status.policy_status(reports[name], slow=name in slow)
                        yield mirror, obj, reports[name].generation, wanted
                elif setup := engine.setups.get(name):
                    member, down = engine.members.get(name), member_problem(engine, name)
                    link = member.link if member else None
                    if judged and not down and not (link and link.up):
                        continue
                    identity = link.identity if link else None
                    wanted = status.member_status(
                        name,
                        reports,
                        up=bool(link and link.up),
                        down=down,
                        holder=self._identity,
                        kubernetesVersion=link.version if link else "",
                        clusterUID=(identity and identity.uid) or "",
                    )
                    yield mirror, obj, setup.resource.metadata.generation, wanted

    async def _publish(
        self, mirror: Mirror, obj: Obj, generation: int, wanted: tuple[Obj, list[Verdict]]
    ) -> bool:
        stored, metadata = obj.get("status") or {}, obj["metadata"]
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        value = status.with_conditions(*wanted, generation, stored, now)
        if value == stored:
            return True
        path = mirror.resource.path(Key(mirror.resource.id, "", metadata["name"]))
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": metadata["uid"]},
            {"op": "add", "path": "/status", "value": value},
        ]
        try:
            await self._client.request(
                "PATCH",
                f"{path}/status",
                body=patch,
                content_type="application/json-patch+json",
                timeout=10,
            )
        except KubeError as error:
            deleted = isinstance(error, ApiError) and error.code == 404
            if not deleted and type(error).__name__ != self._complaint:
                self._complaint = type(error).__name__
                log.warning(f"cannot write status: {error}")
            return False
        obj["status"], self._complaint = value, ""
        return True
