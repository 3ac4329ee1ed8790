"""Finding a loopback port for a server, and waiting until it answers there."""

import http.client
import random
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from syncer.errors import SyncerError
from syncer.sandbox.processes import Processes

LOOPBACK = "127.0.0.1"
_START_SECONDS = 180
# Below the range of outgoing connections, so none takes the port of a server that is stopped.
_PORTS = range(15000, 30000)


class PortTakenError(SyncerError):
    """Something else listens where a server was told to."""


def free_port() -> int:
    """A port that no other caller gets for a minute, in this process or another.

    It is left in TIME_WAIT. That stops our probe, but no server: they all set SO_REUSEADDR.
    """
    for port in random.SystemRandom().sample(_PORTS, 200):
        with suppress(OSError), socket.socket() as listener:
            listener.bind((LOOPBACK, port))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.listen()
            with socket.create_connection((LOOPBACK, port)):
                listener.accept()[0].close()
            return port
    raise SyncerError(f"Cannot listen on {LOOPBACK}. Check that the loopback interface is up.")


def answers(port: int, certificates: Path, *paths: str) -> bool:
    """Whether the server gives 200 for each path. Its certificate proves that it is ours."""
    tls = ssl.create_default_context(cafile=certificates / "ca.crt")
    tls.load_cert_chain(certificates / "admin.crt", certificates / "admin.key")
    try:
        with closing(http.client.HTTPSConnection(LOOPBACK, port, timeout=2, context=tls)) as server:
            for path in paths:
                server.request("GET", path)
                response = server.getresponse()
                response.read()
                if response.status != 200:
                    return False
    except (OSError, http.client.HTTPException):
        return False
    return True


def wait_until_ready(processes: Processes, name: str, ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while (running := processes.find(name)) and time.monotonic() < deadline:
        if ready():
            return
        time.sleep(0.15)
    tail = "\n".join(processes.log(name).read_text(errors="replace").splitlines()[-5:])
    what = f"was not ready after {_START_SECONDS} s" if running else "stopped while starting"
    failure = PortTakenError if "address already in use" in tail else SyncerError
    raise failure(f"{name} {what}. Its log ends:\n{tail}")


def on_a_free_port(start: Callable[[int], None]) -> None:
    """Start a server, moving it if another program wins the race for its port."""
    for _ in range(4):
        with suppress(PortTakenError):
            return start(free_port())
    return start(free_port())
