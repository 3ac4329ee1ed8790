"""Pinned programs from conda-forge, kept in the user's cache folder.

Each set of packages gets its own prefix. It counts as present only once a marker is written
after the install, so an interrupted fetch starts again; a lock makes concurrent ones take turns.
"""

import asyncio
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from syncer.errors import InputError, SyncerError
from syncer.sandbox.processes import locked

KUBERNETES_VERSIONS = ("1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3")
NEWEST = KUBERNETES_VERSIONS[-1]
ETCD_VERSION = "3.4.16"
HELM_VERSION = "3.19.0"


def cache_folder() -> Path:
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual) / "cluster-syncer"


def pinned_version(wanted: str) -> str:
    """The full version for a spelling such as `1.30`, `v1.30` or `1.30.3`."""
    for version in KUBERNETES_VERSIONS:
        if wanted.removeprefix("v") in (version, version.rpartition(".")[0]):
            return version
    raise InputError(
        f"The sandbox has no Kubernetes {wanted}. Choose one of {', '.join(KUBERNETES_VERSIONS)}."
    )


def kubernetes(version: str = NEWEST) -> Path:
    """The folder that holds kube-apiserver, kube-controller-manager and kubectl."""
    return fetch(pinned_version(version), "kubernetes-server", "kubernetes-client")


def etcd() -> Path:
    return fetch(ETCD_VERSION, "etcd")


def helm() -> Path:
    return fetch(HELM_VERSION, "kubernetes-helm")


def fetch(version: str, *packages: str) -> Path:
    """The `bin` folder of these conda-forge packages, fetched on first use."""
    prefix = cache_folder() / "tools" / f"{packages[0]}-{version}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.parent / f"{prefix.name}.lock"):
            if not complete.exists():
                print(f"Fetching {packages[0]} {version} into {prefix}", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                _run_install([f"{package}=={version}" for package in packages], prefix)
                complete.touch()
    except OSError as error:
        raise SyncerError(
            f"Cannot write to {prefix.parent} ({error.strerror}). "
            "Set XDG_CACHE_HOME to a writable folder with 1 GB free."
        ) from error
    return prefix / "bin"


def _run_install(specs: list[str], prefix: Path) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(_install(specs, prefix))  # On this thread, so that Ctrl-C cancels it.
    else:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, _install(specs, prefix)).result()


async def _install(specs: list[str], prefix: Path) -> None:
    import rattler

    downloads = cache_folder() / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            prefix,
            cache_dir=downloads / "packages",
            execute_link_scripts=False,
            show_progress=sys.stderr.isatty(),
        )
    except Exception as error:  # rattler's errors have no base class of their own
        raise SyncerError(
            f"Cannot fetch {', '.join(specs)} from conda-forge: {str(error).strip()}\n"
            "Check the network (HTTPS_PROXY and SSL_CERT_FILE are honoured) and try again."
        ) from error
