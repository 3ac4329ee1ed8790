"""One client's pool of connections. It has no limit, so watches can never use it up."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from yarl import URL

from syncer import __version__
from syncer.kube.failures import CONNECT_TIMEOUT, SocksError

# A peer that vanished is noticed after 30 + 3 * 10 seconds. macOS spells the first TCP_KEEPALIVE.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def open_session(before_write: Callable[[], None]) -> aiohttp.ClientSession:
    """`before_write` may raise, to stop a write that has its connection and is about to go."""
    return aiohttp.ClientSession(
        connector=_Connector(before_write),
        timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_TIMEOUT, ceil_threshold=60),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": f"syncer/{__version__}"},
    )


class _Connector(aiohttp.TCPConnector):
    def __init__(self, before_write: Callable[[], None]) -> None:
        super().__init__(limit=0, socket_factory=_keepalive_socket)
        self._before_write = before_write

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        # The last wait before sending, which aiohttp's own silent resend also goes through.
        connection = await super().connect(req, traces, timeout)
        if req.method != "GET":
            try:
                self._before_write()
            except BaseException:
                connection.close()
                raise
        return connection

    async def _create_proxy_connection(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> tuple[asyncio.BaseTransport, ResponseHandler]:
        # aiohttp speaks only to HTTP proxies, and has no public hook for another kind.
        if req.proxy is None or not req.proxy.scheme.startswith("socks"):
            return await super()._create_proxy_connection(req, traces, timeout)
        tunnel = await _socks_tunnel(req.proxy, req.url)
        tls = req.ssl if req.is_ssl() and isinstance(req.ssl, ssl.SSLContext) else None
        name = (req.server_hostname or req.url.raw_host) if tls else None
        try:
            return await asyncio.get_running_loop().create_connection(
                self._factory, sock=tunnel, ssl=tls, server_hostname=name
            )
        except ssl.CertificateError as error:
            raise aiohttp.ClientConnectorCertificateError(req.connection_key, error) from None
        except ssl.SSLError as error:
            raise aiohttp.ClientConnectorSSLError(req.connection_key, error) from None


async def _socks_tunnel(proxy: URL, server: URL) -> socket.socket:
    import python_socks  # Few need it, so it is kept out of start-up.
    from python_socks.async_.asyncio import Proxy

    kind, port = python_socks.ProxyType.SOCKS5, proxy.port or 1080
    dialler = Proxy(kind, proxy.host or "", port, proxy.user, proxy.password, rdns=True)
    try:
        return _keep_alive(await dialler.connect(server.raw_host or "", server.port or 443))
    except (python_socks.ProxyError, python_socks.ProxyConnectionError, OSError):
        raise SocksError from None


def _keepalive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, _ = address
    return _keep_alive(socket.socket(family, kind, protocol))


def _keep_alive(opened: socket.socket) -> socket.socket:
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return opened
