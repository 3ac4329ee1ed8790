"""What a server presents in the TLS handshake, reached by the same route as any request."""

import asyncio
import ssl
from datetime import datetime

import aiohttp
from yarl import URL

from syncer.kube.connections import open_session
from syncer.kube.credentials import Access
from syncer.kube.failures import CONNECT_TIMEOUT
from syncer.kube.tls import expiries


async def certificate_expiry(access: Access) -> datetime | None:
    """None for plain HTTP, or when the handshake fails. No request is sent."""
    request = aiohttp.ClientRequest(
        "GET",
        URL(access.server, encoded=True),
        loop=asyncio.get_running_loop(),
        ssl=access.tls,
        server_hostname=access.server_name,
        proxy=access.proxy,
    )
    if not request.is_ssl():
        return None
    try:
        async with open_session(lambda: None) as session, asyncio.timeout(CONNECT_TIMEOUT):
            assert session.connector is not None
            connection = await session.connector.connect(request, [], session.timeout)
            tls = connection.transport and connection.transport.get_extra_info("ssl_object")
            presented = tls and tls.getpeercert(binary_form=True)
            connection.close()
    except (aiohttp.ClientError, OSError):
        return None
    return min(expiries(ssl.DER_cert_to_PEM_cert(presented)), default=None) if presented else None
