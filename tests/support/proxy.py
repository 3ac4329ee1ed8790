"""Things that stand between a client and a real API server, all on 127.0.0.1.

Each is an async context manager. `Relay` passes bytes on, `ConnectProxy` and `SocksProxy` are
proxies, and `Gateway` serves a cluster under a path prefix, for its own token.
"""

import asyncio
import base64
from collections import deque
from contextlib import suppress

import aiohttp
from aiohttp import web
from yarl import URL

LOOPBACK = "127.0.0.1"


class Relay:
    """Forwards TCP to `port`. Clearing `flowing` holds all bytes back and closes nothing."""

    def __init__(self, port=None):
        self.target = port
        self.accepted = 0
        self.flowing = asyncio.Event()
        self.flowing.set()
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, LOOPBACK, 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        await self.stop()

    @property
    def open_connections(self):
        return len(self._tasks)

    async def drop_connections(self):
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def stop(self):
        self._server.close()
        await self.drop_connections()

    async def _destination(self, reader, writer):
        return self.target

    async def _accept(self, reader, writer):
        self.accepted += 1
        self._tasks.add(task := asyncio.current_task())
        writers = [writer]
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):
                if port := await self._destination(reader, writer):
                    far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
                    writers.append(far_writer)
                    await asyncio.gather(
                        self._pump(reader, far_writer), self._pump(far_reader, writer)
                    )
        finally:
            self._tasks.discard(task)
            for each in writers:
                each.close()

    async def _pump(self, reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(65536):
                await self.flowing.wait()
                writer.write(chunk)
                await writer.drain()
        writer.close()


class ConnectProxy(Relay):
    """Whatever host is asked for, it dials that port on loopback. `asked` lists the requests."""

    def __init__(self, login=None):
        super().__init__()
        self.login = login
        self.asked = []

    @property
    def url(self):
        return f"http://{f'{self.login}@' if self.login else ''}{LOOPBACK}:{self.port}"

    async def _destination(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if self.login and b"Basic " + base64.b64encode(self.login.encode()) not in head:
            writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            return None
        self.asked.append(head.split()[1].decode())
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return int(self.asked[-1].rpartition(":")[2])


class SocksProxy(ConnectProxy):
    """The same in SOCKS5, for host names and with no login."""

    @property
    def url(self):
        return f"socks5://{LOOPBACK}:{self.port}"

    async def _destination(self, reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\x05\x00")
        host = await reader.readexactly((await reader.readexactly(5))[4])
        port = int.from_bytes(await reader.readexactly(2))
        self.asked.append(f"{host.decode()}:{port}")
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        return port


class Gateway:
    """Serves `upstream` over TLS at `url`. `seen` lists every request.

    Each item put in `faults` takes the place of one answer: a `web.Response`, or `LOSE_ANSWER`,
    which passes the request on and then cuts the connection.
    """

    LOSE_ANSWER = object()
    prefix = "/gw/edge-1"
    token = "gateway-token"

    def __init__(self, upstream, upstream_token, upstream_tls, serving_tls):
        self._upstream, self._upstream_token = upstream, upstream_token
        self._upstream_tls, self._serving_tls = upstream_tls, serving_tls
        self.seen = []
        self.faults = deque()

    async def __aenter__(self):
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._upstream_tls, limit=0), auto_decompress=False
        )
        server = web.Server(self._handle, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, 0, ssl_context=self._serving_tls).start()
        self.url = f"https://{LOOPBACK}:{self._runner.addresses[0][1]}{self.prefix}/"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, request):
        self.seen.append(request)
        body = await request.read()
        fault = self.faults.popleft() if self.faults else None
        if isinstance(fault, web.Response):
            return fault
        path = request.raw_path.removeprefix(self.prefix)
        if path == request.raw_path or path.startswith("//"):
            return web.Response(status=404, text="<h1>No route</h1>", content_type="text/html")
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.Response(status=401, text="not one of the gateway's tokens")
        headers = request.headers.copy()
        headers["Authorization"] = f"Bearer {self._upstream_token}"
        url = URL(self._upstream + path, encoded=True)
        async with self._session.request(
            request.method, url, headers=headers, data=body or None
        ) as answer:
            response = web.StreamResponse(status=answer.status, headers=answer.headers)
            if fault is self.LOSE_ANSWER:
                request.transport.abort()
                return response
            with suppress(ConnectionError, aiohttp.ClientError):
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
            return response
