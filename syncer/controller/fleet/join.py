"""Makes a cluster a member: an account there, proof that it works, then its entry on the host.

All that can be refused is refused before the first write. A first join that fails later takes its
account away again, so no credential is left that nobody knows of.
"""

import hashlib
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from yarl import URL

from syncer.api.builtin import NAMESPACES
from syncer.api.catalog import Catalog, Resource
from syncer.api.names import OBJECT_NAME, Syntax
from syncer.api.objects import Key, Obj, dig
from syncer.controller.fleet import credential, parts, registration
from syncer.controller.fleet.account import Account, Part, Scope
from syncer.controller.fleet.arguments import administrator, checked, host_only
from syncer.controller.fleet.contact import connected
from syncer.controller.fleet.credential import Address, Token
from syncer.controller.fleet.registration import CLUSTER_UID, GRANTED, Registration
from syncer.controller.options import Options
from syncer.controller.preview import resolve_kind
from syncer.controller.session import Session, open_session
from syncer.errors import InputError, SyncerError
from syncer.kube.auth import kubeconfig
from syncer.kube.client import Client
from syncer.kube.cluster import Cluster, Identity
from syncer.kube.errors import KubeError
from syncer.plan.kinds import table
from syncer.plan.source import portable
from syncer.plan.states import Problem
from syncer.sync.writer import Writer

# Leaves room for the prefix of the Secret's name.
_MEMBER_NAME = replace(OBJECT_NAME, max_length=240)
_NAMESPACE = Syntax(
    "a namespace's full name",
    "lower-case letters, digits and '-' (RBAC knows no wildcards)",
    "[a-z0-9]([-a-z0-9]*[a-z0-9])?",
    63,
)


@dataclass(frozen=True)
class Joining:
    session: Session
    cluster: Cluster
    identity: Identity
    name: str
    account: Account
    scope: Scope
    labels: dict[str, str]
    # The member's entry in the kubeconfig that the host gets.
    endpoint: Obj

    def member_parts(self) -> list[Part]:
        return list(self.account.parts(self.scope))

    def host_parts(self, config: bytes) -> list[Part]:
        notes = {CLUSTER_UID: self.identity.uid, GRANTED: ",".join(self.scope.namespaces)}
        secret = registration.secret_key(self.session, self.name)
        return registration.host_parts(self.account, secret, self.name, self.labels, notes, config)

    def host_preview(self) -> list[Obj]:
        """With a readable kubeconfig, which lacks the token and any proxy's password."""
        endpoint = dict(self.endpoint)
        if proxy := endpoint.get("proxy-url"):
            endpoint["proxy-url"] = str(URL(proxy).with_user(None))
        config = credential.kubeconfig_of(self.name, endpoint, "TOKEN")
        secret, member = (part.body for part in self.host_parts(config))
        del secret["data"]
        return [secret | {"stringData": {registration.KEY: config.decode()}}, member]

    async def missing_namespaces(self) -> list[Obj]:
        """Roles need them. Like those that the engine makes, they have the host's labels only."""
        missing = []
        for name in self.scope.namespaces:
            path = NAMESPACES.path(Key(NAMESPACES.id, "", name))
            if not await self.cluster.client.find(path):
                source = await self.session.host.client.find(path)
                labels = source and dig(portable(NAMESPACES.id, source), "metadata", "labels")
                missing.append(_namespace(name, labels))
        return missing

    async def carry_out(self, say: Callable[[str], None], *, check_server: bool) -> Token:
        member = self.cluster.client
        home = await parts.find_ours(member, self.account.home)
        is_new = not home or bool(home["metadata"].get("deletionTimestamp"))
        try:
            say(f"Making the account on {self.name}")
            for namespace in await self.missing_namespaces():
                await _create_namespace(member, namespace)
            await parts.install(member, self.account, self.member_parts())
            say("Waiting for its token")
            patience = credential.TOKEN_CONTROLLER_SECONDS
            token = await credential.obtain_token(member, self.account, patience)
            say("Trying the token")
            await self._prove(token, check_server=check_server)
            await self._register(token)
        except SyncerError as error:
            outcome = await self._undo() if is_new else "The account stays; run this again."
            raise SyncerError(f"{error}\n{self.name} was not joined. {outcome}") from None
        return token

    async def _prove(self, token: Token, *, check_server: bool) -> None:
        ours = credential.cluster_entry(self.cluster.client.credentials.profile, Address())
        entry = self.endpoint if check_server else ours
        config = credential.kubeconfig_of(self.name, entry, token.value)
        try:
            await credential.prove(self.session, self.name, config, self.account, self.identity)
        except KubeError as error:
            fix = (
                "If a gateway with tokens of its own is in the way, give the API server's own"
                " address with --server."
                if entry == ours
                else "Check --server, --tls-server-name and --certificate-authority. If only the"
                " host can reach that address, add --skip-server-check."
            )
            failure = f"the new account's token does not work at {entry['server']}."
            raise SyncerError(f"{failure}\n{error}\n{fix}") from None

    async def _register(self, token: Token) -> None:
        host, system = self.session.host.client, self.session.settings.system_namespace
        if not await host.find(NAMESPACES.path(Key(NAMESPACES.id, "", system))):
            await _create_namespace(host, _namespace(system, None))
        for part in self.host_parts(
            credential.kubeconfig_of(self.name, self.endpoint, token.value)
        ):
            await parts.put(host, part)

    async def _undo(self) -> str:
        try:
            await parts.remove(self.cluster, self.account, as_itself=False)
        except KubeError:
            return f"The account may be left in {self.account.name}. Join again to use or undo it."
        return "The account has been removed again."


@asynccontextmanager
async def open_joining(
    options: Options, name: str, labels: dict[str, str], address: Address
) -> AsyncIterator[Joining]:
    """Only reads. Raises InputError for a cluster that cannot join under this name."""
    checked("NAME", _MEMBER_NAME, name)
    _check_flags(options)
    if (credentials := administrator(name, options)) is None:
        raise InputError(
            "say which cluster joins, with an administrator's --member-kubeconfig PATH or"
            " --member-context CONTEXT."
        )
    endpoint = credential.cluster_entry(credentials.profile, address)
    server = kubeconfig.from_secret(name, credential.kubeconfig_of(name, endpoint, "")).server
    if not server.startswith("https://"):
        raise InputError(f"no token is sent to {server}. Give an https address with --server.")
    endpoint["server"] = server
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(open_session(host_only(options), strict=False))
        try:
            cluster = await stack.enter_async_context(connected(session, name, credentials))
        except KubeError as error:
            raise InputError(str(error)) from None
        if not session.inputs.host_members:
            raise InputError("the host has no MemberCluster CRD. Install syncer there first.")
        if not cluster.identity or not cluster.identity.uid:
            raise InputError(
                f"{name}: cannot read namespace kube-system. Join as an administrator."
            )
        before = await registration.read_registration(session, name)
        await _refuse_mix_up(session, before, cluster.identity, server)
        account = before.account or Account(_host_id(session))
        scope = _scope(options, cluster.catalog, session.host.catalog)
        joining = Joining(
            session, cluster, cluster.identity, name, account, scope, labels, endpoint
        )
        for part in joining.host_parts(b""):
            await parts.find_ours(session.host.client, part)
        yield joining


def _check_flags(options: Options) -> None:
    for namespace in options.namespaces:
        checked("-n", _NAMESPACE, namespace)
    if options.namespaces and options.all_namespaces:
        raise InputError("-n and -A exclude each other. Give one of them.")
    others = options.policy_options.keys() - {"guard"}
    if options.selector or options.config or options.policy_name or others:
        raise InputError(
            "join makes no policy, and only -n, --kinds and --guard shape the rights."
            " Leave out -l, --config, --policy-name, --delete-limit and --on-*;"
            " to label the member, use --label."
        )
    if options.policy_options.get("guard") == "None" and not _narrows(options):
        raise InputError(
            "rights on every kind include the guard's. Narrow them with -n or --kinds."
        )


def _narrows(options: Options) -> bool:
    return bool(options.namespaces or (options.kinds and "*" not in options.kinds))


def _scope(options: Options, member: Catalog, host: Catalog) -> Scope:
    # A kind may have yet to be installed on the member.
    catalog, kinds = Catalog({**host.kinds, **member.kinds}), dict[str, Resource]()
    for spelling in options.kinds:
        for kind in resolve_kind(spelling, catalog) if spelling != "*" else ():
            if table.row(kind).never:
                raise InputError(f"--kinds: {kind} is never copied. Leave it out.")
            kinds[kind] = catalog.kinds[kind][0]
    if "*" in options.kinds:
        if options.namespaces and any(not kind.namespaced for kind in kinds.values()):
            raise InputError("--kinds: with -n and a cluster-scoped kind, name every kind, not *.")
        kinds = {}
    # Whoever may write admission rules can reach every namespace, so narrow rights must ask.
    guards = not _narrows(options) or options.policy_options.get("guard", "None") != "None"
    return Scope(tuple(sorted(set(options.namespaces))), tuple(kinds.values()), guards)


async def _refuse_mix_up(
    session: Session, before: Registration, identity: Identity, server: str
) -> None:
    name = before.name
    if twin := await registration.twin_of(session, name, identity):
        raise InputError(
            f"this cluster is already the member {twin}. Use that name, or `syncer unjoin {twin}`."
        )
    if before.note(CLUSTER_UID) not in ("", identity.uid):
        # A new cluster at the old address was rebuilt.
        known = before.credentials(session)
        if isinstance(known, Problem) or known.server != server:
            raise InputError(
                f"the member {name} is another cluster. Choose another name, or run"
                f" `syncer unjoin {name}` first."
            )


def _host_id(session: Session) -> str:
    host = session.host.identity
    return hashlib.sha256(((host and host.uid) or session.settings.owner).encode()).hexdigest()[:10]


def _namespace(name: str, labels: Obj | None) -> Obj:
    metadata = {"name": name} | ({"labels": labels} if labels else {})
    return {"apiVersion": "v1", "kind": NAMESPACES.kind, "metadata": metadata}


async def _create_namespace(client: Client, body: Obj) -> None:
    await Writer(client, NAMESPACES, Key(NAMESPACES.id, "", body["metadata"]["name"])).create(body)
