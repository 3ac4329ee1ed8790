"""The API server's own record of who asked for what: the honest count of writes."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import orjson

WRITE_VERBS = frozenset({"create", "update", "patch", "delete", "deletecollection"})
_READ_VERBS = ["get", "list", "watch"]
_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "None", "users": ["system:kube-controller-manager"], "verbs": _READ_VERBS},
        {
            "level": "None",
            "userGroups": ["system:serviceaccounts:kube-system"],
            "verbs": _READ_VERBS,
        },
        {"level": "Metadata"},
    ],
}


@dataclass(frozen=True, slots=True)
class Request:
    user: str
    verb: str
    group: str
    resource: str
    subresource: str
    namespace: str
    name: str
    code: int
    dry_run: bool
    uri: str
    received: datetime

    @classmethod
    def parse(cls, event: dict[str, Any]) -> Self:
        target = event.get("objectRef", {})
        return cls(
            user=event["user"].get("username", ""),
            verb=event["verb"],
            group=target.get("apiGroup", ""),
            resource=target.get("resource", ""),
            subresource=target.get("subresource", ""),
            namespace=target.get("namespace", ""),
            name=target.get("name", ""),
            code=event.get("responseStatus", {}).get("code", 0),
            dry_run="dryRun=All" in event["requestURI"],
            uri=event["requestURI"],
            received=datetime.fromisoformat(event["requestReceivedTimestamp"]),
        )

    @property
    def is_write(self) -> bool:
        """Reviews are POSTed, but they are questions and store nothing."""
        return self.verb in WRITE_VERBS and self.group not in _REVIEW_GROUPS

    def __repr__(self) -> str:
        target = "/".join(
            filter(None, (self.resource, self.namespace, self.name, self.subresource))
        )
        return f"<{self.verb} {target or self.uri} {self.code}{' dry run' * self.dry_run}>"


class AuditLog:
    """Follows a log from the moment of its own creation, reading each line once."""

    def __init__(self, path: Path, *, from_start: bool = False) -> None:
        self._path = path
        self._offset = 0 if from_start else path.stat().st_size
        self._requests: list[Request] = []

    def requests(self, **fields: object) -> list[Request]:
        """Reads and writes so far whose fields have these values, such as `user="ann"`."""
        self._catch_up()
        return [
            request
            for request in self._requests
            if all(getattr(request, name) == value for name, value in fields.items())
        ]

    def writes(self, *, dry_run: bool = False, **fields: object) -> list[Request]:
        """Refused writes count too; filter on `code` to tell them apart."""
        return self.requests(is_write=True, dry_run=dry_run, **fields)

    def reads(self, **fields: object) -> list[Request]:
        return self.requests(is_write=False, **fields)

    def _catch_up(self) -> None:
        with self._path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                try:
                    event = orjson.loads(line)
                except orjson.JSONDecodeError:
                    continue  # We began in mid-line, or the server was killed in one.
                # A watch is logged twice. Count it when it opens.
                if event["verb"] != "watch" or event["stage"] == "ResponseStarted":
                    self._requests.append(Request.parse(event))
