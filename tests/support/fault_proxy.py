"""A proxy on 127.0.0.1 that ends TLS in front of a real API server, so that it can misbehave.

It sees single requests, so a fault can pick out one watch, page or write, and only the syncer
under test is affected. It runs on a thread of its own, and its public methods are for any other.
"""

import asyncio
import math
import ssl
import threading
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

from syncer.sandbox import pki
from syncer.sandbox.cluster import ADMINS
from tests.support.kubeconfigs import b64, kubeconfig
from tests.support.objects import unique
from tests.support.proxy import LOOPBACK

FIRST_TOKEN = "first-token"
_NOT_FORWARDED = ("Authorization", "Host")


class Cut(Exception):
    """Raised by a fault to drop the connection."""


@dataclass(eq=False)
class Call:
    method: str
    url: URL
    body: bytes
    transport: asyncio.Transport = field(repr=False)

    @property
    def is_watch(self):
        return "watch" in self.url.query

    @property
    def is_write(self):
        stores = "dryRun" not in self.url.query and not self.url.path.endswith("reviews")
        return self.method != "GET" and stores


@dataclass(eq=False)
class Fault:
    """What happens to the first `times` calls that `when` picks. Hooks are async, of the call."""

    when: Callable[[Call], bool]
    # Before the server hears of it. A response that it returns is sent instead of the server's.
    before: Callable | None = None
    # When the server has answered, and the client has not heard yet.
    after: Callable | None = None
    # Before each piece of an answer, also of one that was open when the fault began.
    chunk: Callable | None = None
    # Which open calls are cut when the fault begins.
    cuts: Callable[[Call], bool] = lambda call: False
    times: float = math.inf
    hits: int = 0
    over: asyncio.Event = field(default_factory=asyncio.Event)


class FaultProxy:
    """Whoever shows a token or a certificate named in `logins` acts as the site's syncer user."""

    def __init__(self, site, folder, groups=ADMINS):
        self.logins = {FIRST_TOKEN}
        self.kubeconfig = folder / f"{unique(site.name)}.yaml"
        self._folder = folder
        self._groups = groups
        self._faults = ()
        self._open = set()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.verify_mode = ssl.CERT_OPTIONAL
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self.lead_to(site)
        self.new_authority()

    def __enter__(self):
        self._thread.start()
        self._run(self._listen())
        self.write_kubeconfig()
        return self

    def __exit__(self, *_):
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextmanager
    def during(self, fault):
        self._run(self._begin(fault))
        try:
            yield fault
        finally:
            self._run(self._end(fault))

    def drop_connections(self):
        self._run(self._drop_connections())

    def lead_to(self, site):
        """New requests go to this cluster. Open ones stay where they are."""
        authority = site.cluster.authority
        tls = ssl.create_default_context(cadata=authority.cert.decode())
        pair = pki.issue(authority, site.syncer_user, self._groups)
        tls.load_cert_chain(*pair.save(self._folder, unique("upstream")))
        self._upstream = site.cluster.url, tls

    def new_authority(self):
        """New connections get a certificate from a new CA, which also signs for clients."""
        self.authority = pki.new_authority(name := unique("proxy"))
        self._tls.load_cert_chain(*pki.issue(self.authority, name).save(self._folder, name))
        self._tls.load_verify_locations(cadata=self.authority.cert.decode())

    def write_kubeconfig(self, user=None):
        cluster = {
            "server": self.url,
            "certificate-authority-data": b64(self.authority.cert.decode()),
        }
        draft = self.kubeconfig.with_suffix(".draft")
        draft.write_text(kubeconfig(cluster, user or {"token": FIRST_TOKEN}))
        draft.replace(self.kubeconfig)

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self):
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding"],
        )
        self._server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(self._server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, 0, ssl_context=self._tls).start()
        self.url = f"https://{LOOPBACK}:{self._runner.addresses[0][1]}"

    async def _close(self):
        await self._drop_connections()
        await self._runner.cleanup()
        await self._session.close()

    async def _begin(self, fault):
        self._faults = (*self._faults, fault)
        for call in list(filter(fault.cuts, self._open)):
            fault.hits += not (fault.before or fault.after)
            call.transport.abort()

    async def _end(self, fault):
        self._faults = tuple(each for each in self._faults if each is not fault)
        fault.over.set()

    async def _drop_connections(self):
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()

    async def _handle(self, request):
        if not self.logins & _logins(request):
            return web.Response(status=401)
        call = Call(request.method, URL(request.raw_path, encoded=True), b"", request.transport)
        self._open.add(call)
        try:
            call.body = await request.content.read()
            return await self._forward(request, call)
        except (Cut, OSError, aiohttp.ClientError):
            with suppress(AttributeError):  # It is gone already.
                call.transport.abort()
            return web.Response()
        finally:
            self._open.discard(call)

    async def _forward(self, request, call):
        faults = self._striking(call, lambda fault: fault.before or fault.after)
        for fault in faults:
            if fault.before and (response := await fault.before(call)) is not None:
                return response
        server, tls = self._upstream
        async with self._session.request(
            call.method,
            URL(server + call.url.raw_path_qs, encoded=True),
            headers={k: v for k, v in request.headers.items() if k not in _NOT_FORWARDED},
            data=call.body or None,
            ssl=tls,
        ) as answer:
            for fault in faults:
                if fault.after:
                    await fault.after(call)
            response = web.StreamResponse(status=answer.status, headers=answer.headers)
            await response.prepare(request)
            ended = False
            while not ended:
                chunk = await answer.content.readany()
                for fault in self._striking(call, lambda fault: fault.chunk):
                    await fault.chunk(call)
                await response.write(chunk)
                ended = not chunk
            return response

    def _striking(self, call, has_hook):
        found = [f for f in self._faults if has_hook(f) and f.hits < f.times and f.when(call)]
        for fault in found:
            fault.hits += 1
        return found


def _logins(request):
    subject = (request.get_extra_info("peercert") or {}).get("subject", ())
    names = {value for part in subject for name, value in part if name == "commonName"}
    return {request.headers.get("Authorization", "").removeprefix("Bearer "), *names}
