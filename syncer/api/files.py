"""Policies and members from files and folders."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from syncer.api.documents import read_documents
from syncer.api.member import MemberCluster
from syncer.api.policy import ClusterSyncPolicy
from syncer.errors import InputError


class ConfigError(InputError):
    """Everything that is wrong with some policies and members."""


@dataclass(frozen=True)
class Config:
    policies: tuple[ClusterSyncPolicy, ...]
    members: tuple[MemberCluster, ...]
    origins: dict[tuple[str, str], str]


def parse_policy(obj: Any) -> ClusterSyncPolicy:
    try:
        return ClusterSyncPolicy.model_validate(obj, by_name=False)
    except ValidationError as error:
        raise ConfigError(str(error)) from None


def parse_member(obj: Any) -> MemberCluster:
    try:
        return MemberCluster.model_validate(obj, by_name=False)
    except ValidationError as error:
        raise ConfigError(str(error)) from None


def _files(paths: Sequence[Path]) -> list[Path]:
    return [file for p in paths for file in (sorted(p.glob("*.y*ml")) if p.is_dir() else [p])]


def load_config(paths: Sequence[Path]) -> Config:
    policies, members, origins = [], [], {}
    for file in _files(paths):
        for document in read_documents(file.read_bytes(), str(file)):
            obj = document.value
            if obj.get("kind") == "MemberCluster":
                if path := parse_member(obj).spec.kubeconfig.path:
                    obj["spec"]["kubeconfig"]["path"] = str(file.parent / path)
                members.append(parse_member(obj))
            else:
                policies.append(parse_policy(obj))
            origins[obj["kind"], obj["metadata"]["name"]] = f"{file}:{document.line}"
    return Config(tuple(policies), tuple(members), origins)


def fingerprint(paths: Sequence[Path]) -> Hashable:
    return tuple((file, file.stat().st_ctime_ns) for file in _files(paths) if file.exists())
