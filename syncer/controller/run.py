"""The life of `syncer run`: listeners, leadership, the engine, and a clean stop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

import structlog

from syncer.controller import startup
from syncer.controller.drafts import readiness
from syncer.controller.guarding import Guarding, open_guarding
from syncer.controller.options import Options, RunOptions
from syncer.controller.publisher import Publisher
from syncer.controller.role import Role, sole
from syncer.controller.roster import LEADER, local_lease, outwait_shards, warn_of_leader
from syncer.controller.serving import serving_metrics
from syncer.controller.session import Session, open_session
from syncer.controller.settling import PATIENCE_SECONDS, Reports, settle
from syncer.controller.shard import SUFFIX, running_shard
from syncer.inputs.snapshot import Snapshot
from syncer.kube.lease import Lease, process_identity
from syncer.kube.tasks import Background
from syncer.sync.engine import Engine
from syncer.sync.gauges import exported
from syncer.sync.report import report
from syncer.telemetry.listeners import parse_address, serve_probes
from syncer.telemetry.metrics import Metrics

log = structlog.get_logger()

DEFAULT_TIMEOUT = 300


@dataclass(frozen=True)
class Summary:
    """How `--once` ended."""

    reports: Reports
    writes: dict[str, int]
    in_time: bool

    @property
    def succeeded(self) -> bool:
        ready = (policy.ready for policy in self.reports.values())
        return self.in_time and bool(self.reports) and all(ready)


@asynccontextmanager
async def _started(
    options: Options, run: RunOptions, identity: str
) -> AsyncIterator[tuple[Session, Guarding]]:
    probes = parse_address(run.health_probe_bind_address)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(serve_probes(probes))
        session = await stack.enter_async_context(open_session(options, Metrics()))
        startup.check_flag_policy(session)
        await stack.enter_async_context(serving_metrics(session, run))
        guarding = await stack.enter_async_context(open_guarding(session, run))
        host, owner = session.host.client.server, session.settings.owner
        log.info("started", host=host, owner=owner, identity=identity)
        if not (run.leader_elect or run.shard or session.inputs.policies_are_local):
            await warn_of_leader(session.host, session.settings.system_namespace)
        yield session, guarding


@asynccontextmanager
async def _working(
    session: Session,
    guarding: Guarding,
    role: Role,
    latest: Callable[[], Snapshot] | None = None,
) -> AsyncIterator[Engine]:
    """The engine with all that goes with it, writing only what `role` allows."""
    async with session.side_client() as client:
        publisher = Publisher(session, client, role)
        settings = replace(session.settings, may_write=role.may_write, on_notice=publisher.notice)
        async with session.engine(settings, latest) as engine, Background() as tasks:
            tasks.create_task(publisher.run(engine))
            tasks.create_task(startup.refuse_flag_members(session, engine))
            tasks.create_task(guarding.keep(engine))
            with exported(engine, partial(readiness, engine, session.inputs, role)):
                yield engine


async def run_once(
    options: Options, run: RunOptions, on_progress: Callable[[Reports], None]
) -> Summary:
    identity = process_identity()
    async with (
        _started(options, run, identity) as (session, guarding),
        _working(session, guarding, sole(identity, lambda: True)) as engine,
    ):
        deadline = time.monotonic() + (run.timeout or DEFAULT_TIMEOUT)
        # Whoever chooses a timeout wants it used; otherwise we stop once nothing is happening.
        in_time = await settle(
            engine,
            timeout=run.timeout or DEFAULT_TIMEOUT,
            patience=math.inf if run.timeout else PATIENCE_SECONDS,
            on_progress=on_progress,
        )
        await guarding.settle(timeout=deadline - time.monotonic())
        writes = {name: member.journal.written for name, member in engine.members.items()}
        return Summary(report(engine), writes, in_time)


async def run_forever(options: Options, run: RunOptions) -> None:
    """Until cancelled, which finishes the writes in flight."""
    identity = process_identity() + (SUFFIX if run.shard else "")
    async with _started(options, run, identity) as (session, guarding):
        if run.shard:
            await _run_shard(session, guarding, identity)
        elif run.leader_elect:
            await _run_elected(session, guarding, identity)
        else:
            async with _working(session, guarding, sole(identity, lambda: True)):
                await asyncio.Future()


async def _run_shard(session: Session, guarding: Guarding, identity: str) -> None:
    async with running_shard(session, identity) as shard:
        session.metrics.leader.labels(LEADER).set_function(shard.role.leads)
        async with _working(session, guarding, shard.role, shard.snapshot) as engine:
            await shard.divide(engine)


async def _run_elected(session: Session, guarding: Guarding, identity: str) -> None:
    settings, installed = session.settings, not session.inputs.policies_are_local
    name = LEADER if installed else local_lease(settings.owner)

    async def work() -> None:
        if installed:
            await outwait_shards(session.host, settings.system_namespace)
        async with _working(session, guarding, sole(identity, lease.held)):
            await asyncio.Future()

    async with session.side_client() as client:
        lease = Lease(client, settings.system_namespace, name, identity)
        session.metrics.leader.labels(name).set_function(lease.held)
        try:
            while True:
                await lease.acquire()
                # In this order, so that the lease is renewed until the engine has drained.
                async with Background() as renewing, Background() as working:
                    kept = renewing.create_task(lease.keep())
                    working.create_task(work())
                    await asyncio.wait([kept])
                log.error("lost the lease, so we have stopped writing; standing by")
        finally:
            await lease.release()
