"""Gets the account's token, wraps it in a kubeconfig, and proves that this works."""

import asyncio
import base64
import os
import time
from dataclasses import dataclass, field

from yarl import URL

from syncer.api.builtin import ACCOUNTS, SECRETS
from syncer.api.objects import Key, Obj, dig
from syncer.api.scalars import dump_yaml
from syncer.controller.fleet.account import ACCOUNT_NAME, Account
from syncer.controller.fleet.contact import connected
from syncer.controller.session import Session
from syncer.kube.auth import kubeconfig
from syncer.kube.auth.profile import Profile
from syncer.kube.auth.proxies import proxy_for
from syncer.kube.client import Client
from syncer.kube.cluster import Identity
from syncer.kube.errors import ApiError, CredentialsError, KubeError

TOKEN_CONTROLLER_SECONDS = 10
REQUESTED_SECONDS = 365 * 24 * 3600
# A new account and its bindings take a moment to count on every API server.
PROPAGATION_SECONDS = 4
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    expires: str | None = None


@dataclass(frozen=True)
class Address:
    """How the host reaches the member, where that differs from how we do."""

    server: str | None = None
    server_name: str | None = None
    authority: str | None = None


async def obtain_token(client: Client, account: Account, patience: float) -> Token:
    """The lasting one that the token controller writes or, with none running, one that expires."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        if token := dig(await client.get(SECRETS.path(account.token.key)), "data", "token"):
            return Token(base64.b64decode(token).decode())
        await asyncio.sleep(0.1)
    path = ACCOUNTS.path(Key(ACCOUNTS.id, account.name, ACCOUNT_NAME)) + "/token"
    request = {"spec": {"expirationSeconds": REQUESTED_SECONDS}}
    status = (await client.request("POST", path, body=request))["status"]
    return Token(status["token"], status["expirationTimestamp"])


def cluster_entry(ours: Profile, address: Address) -> Obj:
    """Everything inline, since a kubeconfig from a Secret may not read files."""
    authority = address.authority or ours.tls.authority
    # A proxy from our environment is this machine's, not the host's.
    stated = ours.proxy and ours.proxy != proxy_for(URL(ours.server), "", os.environ)
    entry = {
        "server": address.server or ours.server,
        "tls-server-name": address.server_name or ours.server_name,
        "certificate-authority-data": base64.b64encode(authority.encode()).decode(),
        "insecure-skip-tls-verify": ours.tls.insecure and not authority,
        "proxy-url": str(ours.proxy) if stated and not address.server else None,
    }
    return {name: value for name, value in entry.items() if value}


def kubeconfig_of(name: str, cluster: Obj, token: str) -> bytes:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    return dump_yaml(config).encode()


async def prove(
    session: Session, name: str, config: bytes, account: Account, expected: Identity
) -> None:
    """Loads it as the controller will. It must reach that cluster, as the account, with rights."""
    deadline = time.monotonic() + PROPAGATION_SECONDS
    while True:
        try:
            async with connected(session, name, kubeconfig.from_secret(name, config)) as cluster:
                review = await cluster.client.request("POST", _WHO_AM_I, body={})
                if (user := dig(review, "status", "userInfo", "username")) != account.user:
                    raise KubeError(
                        name, f"{cluster.client.server} takes the new token for {user}."
                    )
                system = await cluster.client.get("/api/v1/namespaces/kube-system")
                if system["metadata"]["uid"] != expected.uid:
                    raise KubeError(name, f"{cluster.client.server} is another cluster.")
                return
        except (ApiError, CredentialsError):
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.3)
