"""Finds kubeconfigs by kubectl's rules and turns one context into Credentials.

Nothing here runs a plugin or touches the network. A kubeconfig from a Secret is refused before
any path in it is opened, unless it is trusted.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from syncer.api.documents import read_documents
from syncer.errors import InputError
from syncer.kube.credentials import Credentials
from syncer.kube.errors import one_line
from syncer.kube.fields import Fields, Files
from syncer.kube.profile import Profile

__all__ = ["Credentials", "context_name", "from_files", "from_secret", "pod_namespace"]

_SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount"
_UNSAFE_CLUSTER = ("certificate-authority",)
_UNSAFE_USER = ("exec", "auth-provider", "tokenFile", "client-certificate", "client-key")


def from_files(cluster: str, path: Path | None, context: str | None) -> Credentials:
    """With no path: KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    paths = _paths(path)
    in_pod = os.environ.get("KUBERNETES_SERVICE_HOST")
    if path is None and not context and in_pod and not any(map(os.path.exists, paths)):
        return _credentials(cluster, _service_account)

    def load(files: Files) -> Profile:
        nonlocal context
        config = _read(paths, files, optional=path is None)
        # Pinned, so that a later `kubectl config use-context` does not redirect a running process.
        context = context or config.current()
        return Profile.parse(*config.select(context), files)

    return _credentials(cluster, load)


def from_secret(
    cluster: str, data: bytes, *, context: str | None = None, trusted: bool = False
) -> Credentials:
    def load(files: Files) -> Profile:
        config = _Config("the Secret's kubeconfig")
        config.add(data, config.origin, Path.cwd())
        server, user = config.select(context or config.current())
        if not trusted:
            _refuse_unsafe(server, _UNSAFE_CLUSTER)
            _refuse_unsafe(user, _UNSAFE_USER)
        return Profile.parse(server, user, files)

    return _credentials(cluster, load)


def context_name(path: Path | None) -> str:
    return _read(_paths(path), Files(), optional=path is None).current()


def pod_namespace() -> str | None:
    try:
        return (_service_account_dir() / "namespace").read_text().strip() or None
    except (OSError, ValueError):
        return None


@dataclass
class _Config:
    """Kubeconfigs merged as kubectl merges them: the first to set a name or a value wins."""

    origin: str
    current_context: str = ""
    entries: dict[str, dict[str, Fields]] = field(
        default_factory=lambda: {"cluster": {}, "user": {}, "context": {}}
    )

    def add(self, data: bytes, origin: str, folder: Path) -> None:
        documents = read_documents(data, origin)
        if len(documents) > 1:
            raise InputError(
                f"{origin} holds {len(documents)} documents. Keep one kubeconfig in each file."
            )
        for document in documents:
            value = document.value
            if not isinstance(value, dict):
                raise InputError(
                    f"{origin} is not a kubeconfig. `kubectl config view --raw` prints one."
                )
            top = Fields(value, origin, folder, document)
            if top.text("kind") not in ("", "Config"):
                raise top.error("kind", "must be Config. Check that this file is a kubeconfig.")
            self.current_context = self.current_context or top.text("current-context")
            for kind, known in self.entries.items():
                self.entries[kind] = _named(top, kind) | known

    def current(self) -> str:
        contexts = self.entries["context"]
        if not contexts:
            raise InputError(
                f"{self.origin} has no contexts. `kubectl config view --raw` prints a kubeconfig."
            )
        if not self.current_context:
            raise InputError(
                f"{self.origin} has no current-context. Set it to one of: {_some(contexts)}."
            )
        return self.current_context

    def select(self, name: str) -> tuple[Fields, Fields]:
        context = self._entry("context", name)
        cluster = self._entry("cluster", context.required("cluster"))
        user = context.text("user")
        return cluster, self._entry("user", user) if user else replace(context, values={})

    def _entry(self, kind: str, name: str) -> Fields:
        known = self.entries[kind]
        if name not in known:
            fix = f"Use one of: {_some(known)}." if known else f"Add it under `{kind}s`."
            raise InputError(f'{self.origin} has no {kind} "{one_line(name)}". {fix}')
        return known[name]


def _named(top: Fields, kind: str) -> dict[str, Fields]:
    found = {}
    for entry in top.sections(f"{kind}s"):
        name = entry.text("name")
        label = f'{kind} "{one_line(name)}"'
        if name in found:
            raise entry.error("name", f"repeats: {label} is defined twice. Remove or rename one.")
        found[name] = replace(entry.section(kind), entry=label)
    return found


def _some(names: Iterable[str]) -> str:
    return one_line(", ".join(sorted(names)))


def _paths(path: Path | None) -> list[Path]:
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    paths = [path] if path is not None else listed or [Path("~/.kube/config")]
    return [Path(os.path.expanduser(each)).absolute() for each in paths]


def _read(paths: list[Path], files: Files, *, optional: bool) -> _Config:
    present = [path for path in paths if not optional or files.exists(path)]
    if not present:
        raise InputError(
            f"there is no kubeconfig at {', '.join(map(str, paths))}."
            " Give one with --host-kubeconfig, or set KUBECONFIG."
        )
    config = _Config(os.pathsep.join(map(str, present)))
    for path in present:
        config.add(files.read(path, "kubeconfig"), str(path), path.parent)
    return config


def _refuse_unsafe(fields: Fields, keys: Iterable[str]) -> None:
    for key in fields.present(keys):
        raise fields.error(
            key,
            "would let a Secret run a command or read a local file. Put the token or the"
            " certificates inline, or pass --allow-unsafe-kubeconfig.",
        )


def _service_account_dir() -> Path:
    return Path(os.environ.get("SYNCER_SERVICE_ACCOUNT_DIR") or _SERVICE_ACCOUNT_DIR).absolute()


def _service_account(files: Files) -> Profile:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    folder, where = _service_account_dir(), "the pod's service account"
    if not files.exists(folder / "token"):
        raise InputError(
            f"there is no kubeconfig, and no service account token in {folder}."
            " Give a kubeconfig with --host-kubeconfig, or set automountServiceAccountToken."
        )
    cluster = Fields({"server": server, "certificate-authority": "ca.crt"}, where, folder)
    return Profile.parse(cluster, Fields({"tokenFile": "token"}, where, folder), files)


def _credentials(cluster: str, load: Callable[[Files], Profile]) -> Credentials:
    try:
        return Credentials(cluster, load)
    except InputError as error:
        raise InputError(f"{cluster}: {error}") from None
