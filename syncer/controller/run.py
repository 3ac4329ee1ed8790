"""The life of `syncer run`: listeners, leadership, the engine, and a clean stop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

import structlog

from syncer.controller import startup
from syncer.controller.guarding import Guarding, open_guarding
from syncer.controller.options import Options, RunOptions
from syncer.controller.publisher import Publisher
from syncer.controller.serving import serving_metrics
from syncer.controller.session import Session, open_session
from syncer.controller.settling import PATIENCE_SECONDS, Reports, settle
from syncer.kube.lease import Lease, process_identity
from syncer.kube.waiting import Background
from syncer.sync.clients import metered_client
from syncer.sync.engine import Engine
from syncer.sync.gauges import exported
from syncer.sync.report import report
from syncer.telemetry.listeners import parse_address, serve_probes
from syncer.telemetry.metrics import Metrics

log = structlog.get_logger()

DEFAULT_TIMEOUT = 300
LEASE_NAME = "syncer"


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
async def _started(options: Options, run: RunOptions) -> AsyncIterator[tuple[Session, Guarding]]:
    probes = parse_address(run.health_probe_bind_address)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(serve_probes(probes))
        session = await stack.enter_async_context(open_session(options, Metrics()))
        startup.check_flag_policy(session)
        await stack.enter_async_context(serving_metrics(session, run))
        guarding = await stack.enter_async_context(open_guarding(session, run))
        log.info("started", host=session.host.client.server, owner=session.settings.owner)
        yield session, guarding


@asynccontextmanager
async def _working(
    session: Session, guarding: Guarding, identity: str, held: Callable[[], bool]
) -> AsyncIterator[Engine]:
    """The engine with all that goes with it, writing only while `held`."""
    client = metered_client("host", session.host.client.credentials, session.metrics)
    client.may_write = held
    publisher = Publisher(session, client, identity)
    settings = replace(session.settings, may_write=lambda _: held(), on_notice=publisher.notice)
    try:
        async with session.engine(settings) as engine, Background() as tasks:
            tasks.create_task(publisher.run(engine))
            tasks.create_task(startup.refuse_flag_members(session, engine))
            tasks.create_task(guarding.keep(engine))
            with exported(engine):
                yield engine
    finally:
        await client.close()


async def run_once(
    options: Options, run: RunOptions, on_progress: Callable[[Reports], None]
) -> Summary:
    async with (
        _started(options, run) as (session, guarding),
        _working(session, guarding, process_identity(), lambda: True) as engine,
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
    identity = process_identity()
    async with _started(options, run) as (session, guarding):
        if not run.leader_elect:
            async with _working(session, guarding, identity, lambda: True):
                await asyncio.Future()
        lease = Lease(session.host.client, session.settings.system_namespace, LEASE_NAME, identity)
        session.metrics.leader.labels(LEASE_NAME).set_function(lease.held)
        try:
            while True:
                await lease.acquire()
                await _lead(session, guarding, identity, lease)
                log.error("lost the lease, so we have stopped writing; standing by")
        finally:
            await lease.release()


async def _lead(session: Session, guarding: Guarding, identity: str, lease: Lease) -> None:
    # The lease is renewed until the engine has drained.
    async with Background() as tasks:
        kept = tasks.create_task(lease.keep())
        async with _working(session, guarding, identity, lease.held):
            await asyncio.wait([kept])
