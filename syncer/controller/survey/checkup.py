"""Asks the host and every member whether a run would work. It stores nothing on any of them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from syncer.api.builtin import DEPLOYMENTS, NAMESPACES
from syncer.api.model import MEMBERS, POLICIES
from syncer.api.objects import Key, Obj, dig
from syncer.controller.options import Options
from syncer.controller.preview import Subject, open_subject, speaks_for_installed
from syncer.controller.survey import checks, needs
from syncer.controller.survey.checks import Check
from syncer.controller.survey.needs import Needs
from syncer.controller.survey.rights import User, granting, lacking, rights_to, whoami
from syncer.controller.survey.stored import host_client, server_time
from syncer.errors import InputError
from syncer.inputs.snapshot import MemberSetup
from syncer.kube.client import Client
from syncer.kube.cluster import Cluster, Identity
from syncer.kube.errors import ApiError, KubeError
from syncer.kube.listing import METADATA_ONLY
from syncer.kube.transport import certificate_expiry
from syncer.plan.policy import EVERYWHERE, Policy
from syncer.plan.states import Problem
from syncer.sync import identity

HOST = "host"
_OUR_DEPLOYMENT = {"labelSelector": "app.kubernetes.io/name=cluster-syncer"}
_NOT_THE_CONTROLLERS = Check(
    "rights",
    "warning",
    "the controller's rights go unchecked: that takes list on deployments in its namespace, and"
    " create on subjectaccessreviews",
)


@dataclass
class ClusterChecks:
    name: str
    role: str
    server: str = ""
    checks: list[Check] = field(default_factory=list)
    # Objects that grant the missing rights.
    rbac: list[Obj] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(check.result == "failed" for check in self.checks)


async def check_up(options: Options) -> list[ClusterChecks]:
    try:
        return await _all_clusters(options)
    except InputError as error:
        if host := await _locked_out(options, error):
            return [host]
        raise


async def _locked_out(options: Options, error: InputError) -> ClusterChecks | None:
    """The host alone, if `error` came of not being allowed to read its policies or members."""
    unread = [each for each in (POLICIES, MEMBERS) if f"cannot list {each.plural}" in str(error)]
    if not unread:
        return None
    if speaks_for_installed(options, edits=True):
        unread = [POLICIES, MEMBERS]
    needed = Needs({right for each in unread for right in rights_to(needs.READ, each)})
    async with host_client(options) as client:
        checked = ClusterChecks(HOST, HOST, client.server)
        await _check_rights(checked, client, needed, None)
    advice = "nothing else can be checked until those can be read"
    checked.checks.append(Check("resources", "warning", advice))
    return checked if checked.failed else None


async def _all_clusters(options: Options) -> list[ClusterChecks]:
    # Nothing gets marked, and a lack of the right that the default id needs is ours to report.
    unmarked = replace(options, owner_id=options.owner_id or "none")
    async with open_subject(unmarked, edits=True) as subject:
        session = subject.session
        policies = list(session.snapshot.policies.values())
        unused = await _unused_kinds(session.host, policies)
        seen: dict[str, Identity] = {}
        setups = sorted(session.snapshot.members.values(), key=lambda setup: setup.name)
        return await asyncio.gather(
            _host(subject, policies, owner_given=bool(options.owner_id)),
            *(_member(session.host, setup, policies, unused, seen) for setup in setups),
        )


async def _host(
    subject: Subject, policies: Sequence[Policy], *, owner_given: bool
) -> ClusterChecks:
    session, cluster = subject.session, subject.session.host
    checked = ClusterChecks(HOST, HOST, cluster.client.server)
    await _check_basics(checked, cluster)
    checked.checks += checks.host_kinds(policies, cluster.catalog)
    checked.checks += checks.refusals(session.snapshot)
    if not session.snapshot.members:
        advice = "there is no member. Add one with `syncer join`."
        checked.checks.append(Check("resources", "warning", advice))
    try:
        namespace = session.settings.system_namespace
        user = await _controller(cluster.client, namespace) if subject.installed else None
        needed = needs.on_host(subject, policies, owner_given=owner_given)
        await _check_rights(checked, cluster.client, needed, user)
    except ApiError as error:
        if error.code != 403 or not subject.installed:
            raise
        checked.checks.append(_NOT_THE_CONTROLLERS)
    return checked


async def _member(
    host: Cluster,
    setup: MemberSetup,
    policies: Sequence[Policy],
    unused: set[str],
    seen: dict[str, Identity],
) -> ClusterChecks:
    name, labels = setup.name, setup.resource.metadata.labels
    if isinstance(setup.credentials, Problem):
        return ClusterChecks(
            name, "member", "", [Check("connection", "failed", setup.credentials.message)]
        )

    def admit(found: Identity) -> None:
        assert host.identity is not None
        identity.check_member(name, None, found, host.identity)
        for other, known in seen.items():
            if known.same_cluster(found):
                raise identity.duplicate(name, other)
        seen[name] = found

    client = Client(name, setup.credentials)
    checked, cluster = (
        ClusterChecks(name, "member", client.server),
        Cluster(client, poll_seconds=0, admit=admit),
    )
    its = [policy for policy in policies if policy.spec.members.matches(name, labels)]
    try:
        await cluster.connect()
        await _check_basics(checked, cluster)
        checked.checks.append(checks.member_kinds(its, host.catalog, cluster.catalog))
        absent = await _absent_namespaces(client, its)
        needed = needs.on_member(its, cluster.catalog, unused=unused, absent=absent)
        await _check_rights(checked, client, needed, None)
        # A Role cannot be applied before its namespace.
        homes = sorted(absent & {dig(obj, "metadata", "namespace") for obj in checked.rbac})
        checked.rbac[:0] = (
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": each}} for each in homes
        )
    except KubeError as error:
        # An expired certificate may be just why.
        expiry = (
            () if cluster.up else checks.expiry(setup.credentials.expiries(), datetime.now(UTC))
        )
        checked.checks.append(Check("connection", "failed", str(error).removeprefix(f"{name}: ")))
        checked.checks += (check for check in expiry if check.result == "failed")
    finally:
        await asyncio.shield(client.close())
    return checked


async def _check_basics(checked: ClusterChecks, cluster: Cluster) -> None:
    theirs, sent = None, datetime.now(UTC)
    with suppress(ApiError):
        theirs = server_time((await cluster.client.fetch("/version")).headers.get("Date"))
    now, credentials = datetime.now(UTC), cluster.client.credentials
    ends = credentials.expiries()
    if served_until := await certificate_expiry(await credentials.access()):
        ends["server's certificate"] = served_until
    checked.checks += [
        Check("connection", "ok", "it answers, and accepts the credentials"),
        checks.version(cluster.version),
        checks.clock(theirs, sent, now),
        *checks.expiry(ends, now),
    ]


async def _check_rights(
    checked: ClusterChecks, client: Client, needed: Needs, user: User | None
) -> None:
    user = user or await whoami(client)
    missing = await lacking(client, user, {*needed.required, *needed.optional})
    checked.checks.append(checks.rights(user.name, needed, missing))
    checked.rbac += granting(user, missing)


async def _controller(client: Client, namespace: str) -> User | None:
    """None if it does not run as a Deployment here; it then runs as whoever starts it."""
    found = await client.get(DEPLOYMENTS.collection(namespace), params=_OUR_DEPLOYMENT)
    for deployment in found["items"]:
        account = dig(deployment, "spec", "template", "spec", "serviceAccountName")
        return User.service_account(namespace, account or "default")
    return None


async def _unused_kinds(host: Cluster, policies: Sequence[Policy]) -> set[str]:
    """Those under "*" with no object that we can see. A member needs no rights for them yet."""
    scopes: dict[str, set[str]] = {}
    for policy in policies:
        for kind in policy.watches.keys() - policy.named_kinds:
            scopes.setdefault(kind, set()).update(policy.watches[kind])

    async def is_used(kind: str) -> bool:
        for scope in scopes[kind]:
            with suppress(KubeError):
                path = host.catalog.kinds[kind][0].collection(scope)
                page = await host.client.get(path, params={"limit": "1"}, accept=METADATA_ONLY)
                if page.get("items"):
                    return True
        return False

    used = await asyncio.gather(*map(is_used, scopes))
    return {kind for kind, yes in zip(scopes, used, strict=True) if not yes}


async def _absent_namespaces(client: Client, policies: Sequence[Policy]) -> set[str]:
    named = {name for policy in policies for each in policy.watches.values() for name in each}
    absent = set()
    for name in named - {EVERYWHERE}:
        with suppress(ApiError):
            if await client.find(NAMESPACES.path(Key(NAMESPACES.id, "", name))) is None:
                absent.add(name)
    return absent
