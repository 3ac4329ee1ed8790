"""The metrics listener, with TLS and access control where asked for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from syncer.controller.options import RunOptions
from syncer.controller.session import Session
from syncer.kube.reviews import ScrapeAuthorizer
from syncer.kube.tasks import Background
from syncer.telemetry.listeners import parse_address, serve_metrics

CERTIFICATE_SECONDS = 5


@asynccontextmanager
async def serving_metrics(session: Session, run: RunOptions) -> AsyncIterator[None]:
    address, metrics = parse_address(run.metrics_bind_address), session.metrics
    metrics.config_valid.set_function(lambda: session.inputs.config_valid)
    metrics.host_up.set_function(lambda: session.host.up)
    metrics.tasks.set_function(lambda: len(asyncio.all_tasks()))
    if not (address and run.metrics_secure):
        async with serve_metrics(address, metrics.registry):
            yield
        return

    # Imported here: cryptography costs memory that most runs have no use for.
    from syncer.telemetry.certificates import ServingCertificate

    certificate = ServingCertificate(run.metrics_cert_dir, ["localhost", address[0] or "127.0.0.1"])
    authorize = ScrapeAuthorizer(session.host.client)

    async def keep_current() -> None:
        while run.metrics_cert_dir:
            await asyncio.sleep(CERTIFICATE_SECONDS)
            certificate.reload()

    async with (
        serve_metrics(address, metrics.registry, tls=certificate.context, authorize=authorize),
        Background() as tasks,
    ):
        tasks.create_task(keep_current())
        yield
