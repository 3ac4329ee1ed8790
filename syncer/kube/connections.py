"""One client's pool of connections. It has no limit, so watches can never use it up."""

import socket
from collections.abc import Callable
from typing import Any

import aiohttp
from aiohttp.connector import Connection

from syncer import __version__
from syncer.kube.failures import CONNECT_TIMEOUT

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


def _keepalive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, _ = address
    opened = socket.socket(family, kind, protocol)
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return opened
