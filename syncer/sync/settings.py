"""What an engine is given once."""

from collections.abc import Callable
from dataclasses import dataclass

from syncer.kube.informer import WATCH_SECONDS


@dataclass(frozen=True)
class Notice:
    """Something that an operator would want to find as a Kubernetes Event."""

    reason: str
    message: str
    member: str
    policy: str | None = None


@dataclass(frozen=True)
class EngineSettings:
    owner: str
    system_namespace: str
    # Decide everything and store nothing: a write that is due shows as the copy's state.
    preview: bool = False
    # Workers per member.
    concurrency: int = 20
    qps: float | None = None
    watch_seconds: float = WATCH_SECONDS
    # `syncer prune` with the flags that reach our clusters, for the reason of a hold.
    prune_command: str = "syncer prune"
    # Asked just before each write to the named member.
    may_write: Callable[[str], bool] = lambda member: True
    on_notice: Callable[[Notice], None] = lambda notice: None
