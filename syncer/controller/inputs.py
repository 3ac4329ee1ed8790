"""Reads policies and members from flags, files or the host, and keeps the snapshot up to date.

Policies come from flags and files; when those have none at the start, from the host. Members
likewise. An edit that makes the files invalid is reported, and the last good version stays.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import structlog

from syncer.api.builtin import SECRETS
from syncer.api.catalog import Resource
from syncer.api.load.files import Config, fingerprint, load_config
from syncer.api.load.validate import parse_member, parse_policy
from syncer.api.member import MemberCluster
from syncer.api.model import MEMBERS, POLICIES, Metadata
from syncer.api.objects import Obj, labels_of
from syncer.api.policy import ClusterSyncPolicy
from syncer.controller.flags import flag_members, flag_policy
from syncer.controller.members import Keyring
from syncer.controller.mirror import Mirror
from syncer.controller.options import Options
from syncer.errors import InputError
from syncer.inputs.snapshot import MemberSetup, Refusal, Snapshot
from syncer.kube.cluster import Cluster
from syncer.kube.informer import Query
from syncer.kube.tasks import Background, Signal
from syncer.plan.kinds import table
from syncer.plan.states import Problem

log = structlog.get_logger()
_Parsed = TypeVar("_Parsed")

RELOAD_SECONDS = 0.5
_NO_POLICY = (
    "there is no policy to run. Select something with -n NAMESPACE or -A, give --config PATH,"
    " or install the ClusterSyncPolicy CRD on the host."
)
_NO_MEMBER = (
    "there is no member. Give --member-kubeconfig NAME=PATH or --member-context CONTEXT,"
    " or install the MemberCluster CRD on the host and run `syncer join`."
)


class Inputs:
    def __init__(
        self, options: Options, system_namespace: str, edits: Sequence[ClusterSyncPolicy] = ()
    ) -> None:
        """Reads flags and files, and raises InputError for any mistake in them.

        Each of `edits` replaces the policy of its name.
        """
        self.changed = Signal()
        self.config_valid = True
        self.flag_policy = flag_policy(options)
        self.flag_members = flag_members(options)
        # Set for whichever of the two comes from the host.
        self.host_policies: Mirror | None = None
        self.host_members: Mirror | None = None
        self._snapshot = Snapshot()
        self._given_policies: list[ClusterSyncPolicy | Refusal] = []
        self._host: Cluster | None = None
        self._edits = edits
        self._options = options
        self._system_namespace = system_namespace
        self._keyring = Keyring(options, system_namespace)
        self._secrets: Mirror | None = None
        self._stale = Signal()
        self._fingerprint: Hashable = fingerprint(options.config)
        self._config = self._load()
        self.policies_are_local = bool(self._local_policies(self._config))
        self.members_are_local = bool(members := self._local_members(self._config))
        from_files = [member for member in members if not member.spec.kubeconfig.secret_ref]
        for setup in self._keyring.setups(from_files, None):
            if isinstance(setup.credentials, Problem):
                raise InputError(setup.credentials.message)

    @property
    def snapshot(self) -> Snapshot:
        """Compiled again on demand, so that nobody sees it lag behind the host's catalog."""
        if self._host and self._host.catalog is not self._snapshot.catalog:
            self._snapshot = self._snapshot.with_policies(self._given_policies, self._host.catalog)
        return self._snapshot

    @property
    def revision(self) -> tuple[int, ...]:
        """Changes with the inputs, and with any event for our resources, their status included."""
        mirrors = filter(None, (self.host_policies, self.host_members))
        return self.changed.count, *(mirror.events for mirror in mirrors)

    async def start(self, host: Cluster, tasks: Background, *, strict: bool = True) -> None:
        """Returns with the first complete answer. Unless `strict`, missing CRDs mean "none"."""
        self._host = host

        def mirror(resource: Resource, namespace: str = "", **selectors: str) -> Mirror:
            query = Query(resource, selectors, self._options.watch_timeout)
            made = Mirror(host, query, namespace, self._stale.notify)
            tasks.create_task(made.informer.run())
            return made

        def installed(resource: Resource, otherwise: str) -> Mirror | None:
            if host.catalog.preferred(resource.id):
                return mirror(resource)
            if strict:
                raise InputError(otherwise)
            return None

        if not self.policies_are_local:
            self.host_policies = installed(POLICIES, _NO_POLICY)
        if not self.members_are_local:
            self.host_members = installed(MEMBERS, _NO_MEMBER)
        needed = [each for each in (self.host_policies, self.host_members) if each]
        await self._stale.until(lambda: all(each.answered for each in needed))
        for each in needed:
            if not each.informer.listed:
                raise InputError(str(each.informer.error))

        async def refresh() -> None:
            members = self.snapshot.members_to_run(self._given_members())
            uses_secrets = any(each.spec.kubeconfig.secret_ref for each in members)
            if uses_secrets and not self._secrets:
                skipped = table.row(SECRETS.id).field_selector
                secrets = mirror(SECRETS, self._system_namespace, fieldSelector=skipped)
                self._secrets = secrets
                await self._stale.until(lambda: secrets.answered)
            self._refresh()

        async def follow(seen: int) -> None:
            while True:
                seen = await self._stale.after(seen)
                await refresh()

        await refresh()
        tasks.create_task(follow(self._stale.count))
        if self._options.config:
            tasks.create_task(self._reload_files())

    def _load(self) -> Config:
        config = load_config(self._options.config)
        for kind, resources in (
            ("policies", self._local_policies(config)),
            ("members", self._local_members(config)),
        ):
            for name, count in Counter(each.metadata.name for each in resources).items():
                if count > 1:
                    fix = "Rename one; a member flag takes NAME=VALUE."
                    raise InputError(f"two {kind} are named {name!r}. {fix}")
        for warning in config.warnings:
            log.warning(str(warning))
        return config

    async def _reload_files(self) -> None:
        previous = self._fingerprint
        while True:
            await asyncio.sleep(RELOAD_SECONDS)
            current = fingerprint(self._options.config)
            # Twice the same, since half of a file that is being written can be valid too.
            if current == previous and current != self._fingerprint:
                self._fingerprint = current
                self._reload()
            elif any(map(_lacks_its_file, self.snapshot.members.values())):
                self._stale.notify()  # A kubeconfig file may have been mended.
            previous = current

    def _reload(self) -> None:
        try:
            config = self._load()
            if fingerprint(self._options.config) != self._fingerprint:
                self._fingerprint = None  # Written to while we read it: read it again.
                return
            if (config.policies and not self.policies_are_local) or (
                config.members and not self.members_are_local
            ):
                raise InputError("this run takes that kind from the host. Restart it to use files.")
        except InputError as error:
            self.config_valid = False
            log.error(f"the edited config is refused, and the last good one stays: {error}")
        else:
            self.config_valid, self._config = True, config
            log.info("reloaded the config", policies=len(config.policies))
        self._stale.notify()

    def _local_policies(self, config: Config) -> list[ClusterSyncPolicy]:
        return [*filter(None, [self.flag_policy]), *config.policies]

    def _local_members(self, config: Config) -> list[MemberCluster]:
        return [*self.flag_members, *config.members]

    def _given_members(self) -> list[MemberCluster | Refusal]:
        return [*self._local_members(self._config), *_parsed(self.host_members, parse_member)]

    def _refresh(self) -> None:
        before, members = self.snapshot, self._given_members()
        policies: list[ClusterSyncPolicy | Refusal] = [
            *self._local_policies(self._config),
            *_parsed(self.host_policies, parse_policy),
            *self._edits,
        ]
        self._given_policies = list({each.metadata.name: each for each in policies}.values())
        setups = self._keyring.setups(before.members_to_run(members), self._secrets)
        compiled = before.with_policies(self._given_policies, before.catalog)
        self._snapshot = compiled.with_members(members, setups)
        self.changed.notify()


def _parsed(mirror: Mirror | None, parse: Callable[[Obj], _Parsed]) -> list[_Parsed | Refusal]:
    if mirror is None:
        return []
    typed = {"apiVersion": mirror.resource.api_version, "kind": mirror.resource.kind}
    parsed: list[_Parsed | Refusal] = []
    for obj in mirror.objects.values():
        try:
            parsed.append(parse(typed | obj))
        except InputError as error:
            known = {field: obj["metadata"][field] for field in ("name", "uid", "generation")}
            # Not validated: the mistake may be in these very fields.
            metadata = Metadata.model_construct(labels=dict(labels_of(obj)), **known)
            parsed.append(Refusal(metadata, (Problem("InvalidSpec", str(error)),)))
    return parsed


def _lacks_its_file(setup: MemberSetup) -> bool:
    return isinstance(setup.credentials, Problem) and not setup.resource.spec.kubeconfig.secret_ref
