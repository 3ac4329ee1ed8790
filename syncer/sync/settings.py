"""What an engine is given once."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from syncer.kube.cluster import Identity
from syncer.kube.informer import WATCH_SECONDS
from syncer.status.report import Event


@dataclass(frozen=True)
class Clock:
    monotonic: Callable[[], float] = time.monotonic
    # For the time in a `held` mark, which other processes read.
    now: Callable[[], datetime] = lambda: datetime.now(UTC)


@dataclass(frozen=True)
class EngineSettings:
    owner: str
    system_namespace: str
    # Decide everything and store nothing: a write that is due shows as the copy's state.
    dry_run: bool = False
    # Workers per member.
    concurrency: int = 20
    qps: float | None = None
    watch_seconds: float = WATCH_SECONDS
    # `syncer prune` with the flags that reach our clusters, for the reason of a hold.
    prune_command: str = "syncer prune"
    clock: Clock = field(default_factory=Clock)
    # Asked just before each write to the named member.
    may_write: Callable[[str], bool] = lambda member: True
    # Raises Refused for a cluster that only the caller knows to be another member's.
    vet: Callable[[str, Identity], None] = lambda member, found: None
    on_event: Callable[[Event], None] = lambda event: None
