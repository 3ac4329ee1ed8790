"""Connects the guard to a run: the webhook for its whole life, and a warden to each member.

A guard outlives the process and the engine. It is lifted only when the inputs stop asking for it,
never because a member has left the engine, which a stop or another shard also brings about.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass

import structlog

from syncer.controller.options import RunOptions
from syncer.controller.session import Session
from syncer.controller.warden import LONGEST_RETRY, Warden
from syncer.guard.blueprint import Endpoint
from syncer.guard.lifting import find_guards, lift
from syncer.guard.objects import lift_command
from syncer.kube.auth.credentials import Credentials
from syncer.kube.cluster import Identity
from syncer.kube.errors import KubeError
from syncer.kube.tasks import Background, backoff
from syncer.sync.clients import metered_client
from syncer.sync.engine import Engine
from syncer.telemetry.listeners import parse_address

log = structlog.get_logger()

CERTIFICATE_SECONDS = 2
# `--once` gives the guards this long even when the copies have used up its time.
LEAST_SETTLE_SECONDS = 5
# About ten minutes' worth, for a member that is no longer ours.
PARTING_ATTEMPTS = 40


@dataclass(frozen=True)
class _Left:
    """What it takes to lift the guards of a member that has left the engine."""

    credentials: Credentials
    identity: Identity | None
    policies: Collection[str]


class Guarding:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._endpoint: Endpoint | None = None
        self._wardens: dict[str, tuple[Warden, asyncio.Task[None]]] = {}
        self._left: dict[str, _Left] = {}
        # Other runs may share our owner id, so a policy that we never ran is not ours to unguard.
        self._ever_run: set[str] = set()

    def announce(self, endpoint: Endpoint) -> None:
        """Have the members call this webhook from now on."""
        self._endpoint = endpoint
        self._wake()

    async def keep(self, engine: Engine) -> None:
        """Keeps the guards on the engine's members, until cancelled."""
        given = None
        try:
            async with Background() as tasks:
                while True:
                    seen = engine.changed.count
                    self._follow_members(engine, tasks)
                    catalogs = [member.catalog for member in engine.members.values()]
                    if given != (given := (engine.snapshot, catalogs)):
                        self._ever_run.update(engine.snapshot.policy_names)
                        self._wake()
                    await engine.changed.after(seen)
        finally:
            for name in list(self._wardens):
                self._dismiss(name)

    async def settle(self, timeout: float) -> None:
        """Returns once each guard is enforced, or its member says why not."""

        async def one(warden: Warden) -> None:
            warden.wake.notify()
            count, patience = warden.wake.count, max(timeout, LEAST_SETTLE_SECONDS)
            if not await warden.passed.until(lambda: warden.handled >= count, patience):
                for policy in {*warden.wanted()} - warden.member.unguarded.keys():
                    warden.report(policy, "GuardFailed", "time ran out. Give a longer --timeout.")

        await asyncio.gather(*(one(w) for w, _ in self._wardens.values() if w.member.cluster.up))

    def _wake(self) -> None:
        for warden, _ in self._wardens.values():
            warden.wake.notify()

    def _follow_members(self, engine: Engine, tasks: Background) -> None:
        from_host = self._session.inputs.host_policies is not None
        for name, (warden, _) in list(self._wardens.items()):
            if engine.members.get(name) is not warden.member:
                self._dismiss(name)
        for name in engine.members.keys() - self._wardens.keys():
            member = engine.members[name]
            warden = Warden(
                member, engine, self._ever_run, lambda: self._endpoint, from_host=from_host
            )
            self._wardens[name] = warden, tasks.create_task(warden.run())
        for name in [name for name in self._left if not self._is_member(name)]:
            tasks.create_task(self._part_with(name, self._left.pop(name), engine))

    def _dismiss(self, name: str) -> None:
        warden, task = self._wardens.pop(name)
        task.cancel()
        member = warden.member
        if policies := warden.guarded():
            self._left[name] = _Left(member.client.credentials, member.cluster.identity, policies)

    def _is_member(self, name: str) -> bool:
        return name in self._session.snapshot.member_names

    async def _part_with(self, name: str, left: _Left, engine: Engine) -> None:
        def is_back() -> bool:
            """Perhaps under another name."""
            known = filter(None, (member.cluster.identity for member in engine.members.values()))
            same = left.identity and any(map(left.identity.same_cluster, known))
            return bool(same) or self._is_member(name)

        owner = self._session.settings.owner
        client = metered_client(name, left.credentials, self._session.metrics)
        try:
            for attempt in range(1, PARTING_ATTEMPTS + 1):
                if is_back():
                    return
                try:
                    await lift(client, await find_guards(client, [owner], left.policies))
                except KubeError as error:
                    if attempt in (1, PARTING_ATTEMPTS):
                        log.warning(
                            f"cannot lift the guard of a removed member. {error}"
                            f" To do it by hand: {lift_command(owner)}",
                            member=name,
                        )
                    await asyncio.sleep(backoff(attempt, 1, LONGEST_RETRY))
                else:
                    log.info("lifted the guard of a removed member", member=name)
                    return
        finally:
            await client.close()


@asynccontextmanager
async def open_guarding(session: Session, run: RunOptions) -> AsyncIterator[Guarding]:
    guarding = Guarding(session)
    address, url = parse_address(run.webhook_bind_address), run.webhook_url
    if not (address and url):
        yield guarding
        return

    # Imported here: most runs have no use for a TLS server, or for the memory that it takes.
    from syncer.guard.webhook import serve_webhook

    async with (
        serve_webhook(address, url, run.webhook_cert_dir) as certificate,
        Background() as tasks,
    ):

        async def keep_current() -> None:
            while run.webhook_cert_dir:
                await asyncio.sleep(CERTIFICATE_SECONDS)
                if certificate.reload():
                    log.info("reloaded the webhook's certificate")
                    guarding.announce(Endpoint(url, certificate.ca_bundle))

        guarding.announce(Endpoint(url, certificate.ca_bundle))
        tasks.create_task(keep_current())
        yield guarding
