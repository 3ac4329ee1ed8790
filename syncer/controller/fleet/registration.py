"""A member's entry on the host: its MemberCluster, and the Secret with its kubeconfig.

The Secret is made first and removed last, and carries the notes on the member, so an interrupted
`join` or `unjoin` can be run again.
"""

import asyncio
import base64
from collections.abc import Mapping
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.builtin import SECRETS
from syncer.api.model import MEMBERS
from syncer.api.objects import Key, Obj, annotations_of, dig, labels_of
from syncer.controller.fleet.account import Account, Part
from syncer.controller.fleet.contact import connected
from syncer.controller.session import Session
from syncer.errors import InputError
from syncer.inputs.snapshot import MemberSetup
from syncer.kube.auth import kubeconfig
from syncer.kube.auth.credentials import Credentials
from syncer.kube.cluster import Identity
from syncer.kube.errors import KubeError
from syncer.plan.states import Problem

# The uid of the member's kube-system, and the namespaces that its rights are narrowed to.
CLUSTER_UID = f"{marks.PREFIX}cluster-uid"
GRANTED = f"{marks.PREFIX}granted-namespaces"
KEY = "kubeconfig"
# One that is down must not keep another from joining.
TWIN_SECONDS = 5


@dataclass(frozen=True)
class Registration:
    name: str
    member: Obj | None
    # Only one that `join` made.
    secret: Obj | None

    @property
    def account(self) -> Account | None:
        """None for a member that was registered by hand."""
        made = (labels_of(obj).get(marks.JOINED) for obj in (self.secret, self.member) if obj)
        return next((Account(host_id) for host_id in made if host_id), None)

    def note(self, name: str) -> str:
        found = (annotations_of(obj).get(name) for obj in (self.secret, self.member) if obj)
        return next(filter(None, found), "")

    def credentials(self, session: Session) -> Credentials | Problem:
        if setup := session.snapshot.members.get(self.name):
            return setup.credentials
        try:
            data = base64.b64decode(dig(self.secret, "data", KEY) or "")
            return kubeconfig.from_secret(self.name, data)
        except InputError as error:
            return Problem("BadKubeconfig", str(error))


def secret_key(session: Session, name: str) -> Key:
    return Key(SECRETS.id, session.settings.system_namespace, f"member-{name}")


async def read_registration(session: Session, name: str) -> Registration:
    client, served = session.host.client, session.inputs.host_members
    member = await client.find(MEMBERS.path(Key(MEMBERS.id, "", name))) if served else None
    secret = await client.find(SECRETS.path(secret_key(session, name)))
    return Registration(
        name, member, secret if secret and marks.JOINED in labels_of(secret) else None
    )


def host_parts(
    account: Account, secret: Key, name: str, labels: Mapping[str, str], notes: Obj, config: bytes
) -> list[Part]:
    data = {KEY: base64.b64encode(config).decode()}
    spec = {"kubeconfig": {"secretRef": {"name": secret.name, "key": KEY}}}
    parts = [
        account.part(SECRETS, secret.namespace, secret.name, data=data),
        account.part(MEMBERS, "", name, spec=spec),
    ]
    for part in parts:
        part.body["metadata"]["annotations"] = dict(notes)
    parts[1].body["metadata"]["labels"].update(labels)
    return parts


async def twin_of(session: Session, name: str, identity: Identity) -> str | None:
    """Another member that is the same cluster. Those registered by hand have to be asked."""
    objects = session.inputs.host_members.objects if session.inputs.host_members else {}

    async def is_twin(other: MemberSetup) -> bool:
        registered = objects.get(other.name)
        if identity.uid and registered and (uid := annotations_of(registered).get(CLUSTER_UID)):
            return uid == identity.uid
        try:
            async with connected(session, other.name, other.credentials, TWIN_SECONDS) as cluster:
                return cluster.identity is not None and cluster.identity.same_cluster(identity)
        except KubeError:
            return False

    others = [setup for setup in session.snapshot.members.values() if setup.name != name]
    answers = await asyncio.gather(*map(is_twin, others))
    return next((other.name for other, twin in zip(others, answers, strict=True) if twin), None)
