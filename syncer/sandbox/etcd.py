"""The one etcd of a sandbox. It wants a client certificate, so other local users stay out."""

import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from syncer.errors import SyncerError
from syncer.sandbox import binaries, pki
from syncer.sandbox.processes import Processes
from syncer.sandbox.serving import LOOPBACK, answers, on_a_free_port, wait_until_ready

# etcd 3.4 refuses to start on Arm unless told that we know.
_ENV = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if platform.machine() in ("aarch64", "arm64") else {}


@dataclass(frozen=True)
class Etcd:
    folder: Path
    processes: Processes

    @property
    def port(self) -> int:
        return int((self.folder / "port").read_text())

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self.port}"

    @property
    def tls_files(self) -> tuple[Path, Path, Path]:
        """The authority, and the certificate and key that both ends use."""
        return self.folder / "ca.crt", self.folder / "admin.crt", self.folder / "admin.key"

    def create(self) -> None:
        self.folder.mkdir()
        authority = pki.new_authority("sandbox etcd")
        authority.save(self.folder, "ca")
        pki.issue(authority, "etcd").save(self.folder, "admin")
        on_a_free_port(self._start)

    def snapshot(self, path: Path) -> None:
        ca, cert, key = self.tls_files
        connection = (f"--endpoints={self.url}", f"--cacert={ca}", f"--cert={cert}", f"--key={key}")
        _etcdctl(*connection, "snapshot", "save", str(path))

    def restore(self, path: Path) -> None:
        restored, data = self.folder / "restored", self.folder / "data"
        _etcdctl("snapshot", "restore", str(path), f"--data-dir={restored}")
        self.processes.stop("etcd")
        shutil.rmtree(data)
        restored.rename(data)
        self._start(self.port)

    def _start(self, port: int) -> None:
        (self.folder / "port").write_text(str(port))
        ca, cert, key = self.tls_files
        tls = (f"trusted-ca-file={ca}", f"cert-file={cert}", f"key-file={key}", "client-cert-auth")
        command = [
            binaries.etcd() / "etcd",
            f"--data-dir={self.folder / 'data'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls=https://{LOOPBACK}:0",
            *(f"--{side}{flag}" for side in ("", "peer-") for flag in tls),
            "--unsafe-no-fsync",
            f"--quota-backend-bytes={8 << 30}",
            # A lone member need not wait a second to elect itself.
            "--heartbeat-interval=50",
            "--election-timeout=250",
            "--logger=zap",
            "--log-level=warn",
        ]
        self.processes.start("etcd", command, _ENV)
        wait_until_ready(self.processes, "etcd", lambda: answers(port, self.folder, "/health"))


def _etcdctl(*arguments: str) -> None:
    done = subprocess.run([binaries.etcd() / "etcdctl", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SyncerError(f"etcdctl failed: {done.stderr.strip()}")
