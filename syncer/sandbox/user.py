"""A person at a cluster: plain dicts of any kind, over the official `kubernetes` client.

It shares no code with our own client, so that a mistake in one cannot hide in the other.
A kind is spelled as for kubectl: `ConfigMap`, `deploy`, `widgets.example.com`.
"""

import builtins
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import kubernetes

from syncer.errors import SyncerError
from syncer.sandbox.cluster import LocalCluster

Obj = dict[str, Any]

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_NEW_KIND_SECONDS = 20


class RequestError(SyncerError):
    def __init__(self, request: str, code: int, message: str) -> None:
        super().__init__(f"{request}: {code} {message}")
        self.code = code
        self.message = message


@dataclass(frozen=True)
class _Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    spellings: frozenset[str]


class SandboxUser:
    """`namespace` is used wherever a call or an object names none."""

    def __init__(
        self, cluster: LocalCluster, kubeconfig: Path | None = None, namespace: str = "default"
    ) -> None:
        self.cluster = cluster
        self.kubeconfig = kubeconfig or cluster.kubeconfig
        self.namespace = namespace
        self.api = kubernetes.config.new_client_from_config(str(self.kubeconfig))
        self._resources: list[_Resource] = []

    def create(self, obj: Obj, **query: str) -> Obj:
        return self.request("POST", self._path_of(obj, name=""), obj, **query)

    def replace(self, obj: Obj, subresource: str = "", **query: str) -> Obj:
        path = self._path_of(obj, obj["metadata"]["name"], subresource)
        return self.request("PUT", path, obj, **query)

    def apply(self, obj: Obj, manager: str = "user") -> Obj:
        """Create or update, by forced server-side apply."""
        path = self._path_of(obj, obj["metadata"]["name"])
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return self.request("PATCH", path, obj, headers, fieldManager=manager, force="true")

    def get(self, kind: str, name: str, namespace: str | None = None) -> Obj:
        return self.request("GET", self.path(kind, name, namespace))

    def find(self, kind: str, name: str, namespace: str | None = None) -> Obj | None:
        """Like `get`, but None when there is no such object."""
        try:
            return self.get(kind, name, namespace)
        except RequestError as error:
            if error.code != 404:
                raise
            return None

    def list(self, kind: str, namespace: str | None = None, labels: str = "") -> list[Obj]:
        """The namespace "" lists all of them."""
        resource = self._resource(kind)
        page = self.request("GET", self.path(kind, "", namespace), labelSelector=labels)
        header = {"apiVersion": resource.api_version, "kind": resource.kind}
        return [header | item for item in page.get("items") or []]

    def patch(
        self,
        kind: str,
        name: str,
        patch: Obj | builtins.list[Obj],
        namespace: str | None = None,
        subresource: str = "",
        **query: str,
    ) -> Obj:
        """A dict is a merge patch, and a list a JSON patch."""
        style = "merge" if isinstance(patch, dict) else "json"
        path = self.path(kind, name, namespace, subresource)
        headers = {"Content-Type": f"application/{style}-patch+json"}
        return self.request("PATCH", path, patch, headers, **query)

    def edit(
        self, kind: str, name: str, change: Callable[[Obj], object], namespace: str | None = None
    ) -> Obj:
        """Read, let `change` alter the object in place, and write; again if someone got between."""
        while True:
            obj = self.get(kind, name, namespace)
            read_at = obj["metadata"]["resourceVersion"]
            change(obj)
            try:
                return self.replace(obj)
            except RequestError as error:
                now = self.get(kind, name, namespace)["metadata"]["resourceVersion"]
                if error.code != 409 or now == read_at:
                    raise

    def set_status(self, kind: str, name: str, status: Obj, namespace: str | None = None) -> Obj:
        return self.patch(kind, name, {"status": status}, namespace, "status")

    def scale(self, kind: str, name: str, replicas: int, namespace: str | None = None) -> Obj:
        return self.patch(kind, name, {"spec": {"replicas": replicas}}, namespace, "scale")

    def delete(self, kind: str, name: str, namespace: str | None = None, **query: str) -> Obj:
        """The name "" deletes the collection."""
        return self.request("DELETE", self.path(kind, name, namespace), None, None, **query)

    def token(self, service_account: str, namespace: str | None = None) -> str:
        path = self.path("ServiceAccount", service_account, namespace, "token")
        return str(self.request("POST", path, {"spec": {}})["status"]["token"])

    def kubectl(
        self, *arguments: str, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        command = [
            str(self.cluster.kubectl),
            f"--kubeconfig={self.kubeconfig}",
            f"--cache-dir={self.cluster.folder / 'kubectl-cache'}",
            *([f"--namespace={self.namespace}"] if self.namespace else []),
            *arguments,
        ]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        if check and done.returncode:
            raise SyncerError(f"{self.cluster.name}: kubectl {' '.join(arguments)}: {done.stderr}")
        return done

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: dict[str, str] | None = None,
        /,
        **query: str,
    ) -> Obj:
        settings = self.api.configuration
        credentials = {auth["key"]: auth["value"] for auth in settings.auth_settings().values()}
        # The pool, not `call_api`: that one changes its signature between releases.
        response = self.api.rest_client.pool_manager.request(
            method,
            settings.host + path + (f"?{urlencode(query)}" if query else ""),
            body=None if body is None else json.dumps(body, ensure_ascii=False).encode(),
            headers={"Content-Type": "application/json", "User-Agent": "user"}
            | credentials
            | (headers or {}),
            timeout=60,
        )
        answer: Obj = {"message": response.data.decode(errors="replace")}
        with suppress(ValueError):
            answer = json.loads(response.data)
        if response.status >= 400:
            request = f"{self.cluster.name}: {method} {path}"
            raise RequestError(request, response.status, answer.get("message", ""))
        return answer

    def path(
        self,
        kind: str,
        name: str = "",
        namespace: str | None = None,
        subresource: str = "",
        api_version: str = "",
    ) -> str:
        resource = self._resource(kind, api_version)
        namespace = self.namespace if namespace is None else namespace
        parts = [
            "/apis" if "/" in resource.api_version else "/api",
            resource.api_version,
            f"namespaces/{namespace}" if resource.namespaced and namespace else "",
            resource.plural,
            quote(name, safe=""),
            subresource,
        ]
        return "/".join(filter(None, parts))

    def close(self) -> None:
        self.api.rest_client.pool_manager.clear()

    def _path_of(self, obj: Obj, name: str, subresource: str = "") -> str:
        namespace = obj["metadata"].get("namespace")
        return self.path(obj["kind"], name, namespace, subresource, obj["apiVersion"])

    def _resource(self, kind: str, api_version: str = "") -> _Resource:
        """Waits a little for an unknown kind: a new CRD takes a moment to be served."""
        deadline = time.monotonic() + _NEW_KIND_SECONDS
        while time.monotonic() < deadline:
            for resource in self._resources:
                if kind.lower() in resource.spellings and api_version in ("", resource.api_version):
                    return resource
            time.sleep(0.1 if self._resources else 0)
            self._resources = list(self._discover())
        raise RequestError(self.cluster.name, 404, f"no kind {kind} {api_version} is served")

    def _discover(self) -> Iterator[_Resource]:
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, None, {"Accept": _DISCOVERY})["items"]:
                for version in group["versions"]:
                    for entry in version.get("resources", []):
                        yield _parse(group["metadata"].get("name", ""), version["version"], entry)


def _parse(group: str, version: str, entry: Obj) -> _Resource:
    kind = entry.get("responseKind", {}).get("kind", "")
    names = {kind.lower(), entry["resource"], *entry.get("shortNames", [])}
    return _Resource(
        api_version=f"{group}/{version}" if group else version,
        kind=kind,
        plural=entry["resource"],
        namespaced=entry["scope"] == "Namespaced",
        spellings=frozenset(names | {f"{name}.{group}" for name in names}),
    )
