"""Refuses a cluster that is not the one it should be, before anything is written to it."""

from syncer.api.states import Reason
from syncer.kube.cluster import Identity
from syncer.kube.errors import KubeError


class Refused(KubeError):
    def __init__(self, cluster: str, reason: Reason, text: str) -> None:
        super().__init__(cluster, text)
        self.reason = reason


def check_host(known: Identity | None, found: Identity) -> None:
    """Another cluster's lack of our sources would be no proof that they were deleted."""
    if known and not known.same_cluster(found):
        raise Refused(
            "host",
            Reason.OTHER_CLUSTER,
            "another cluster now answers as the host, so its changes are not copied."
            " Point the kubeconfig back, or restart syncer if this is the new host.",
        )


def check_member(name: str, known: Identity | None, found: Identity, host: Identity) -> None:
    if found.same_cluster(host):
        raise Refused(
            name,
            Reason.MEMBER_IS_HOST,
            "this member is the host itself. Point it at another cluster.",
        )
    # A new cluster at the old address was rebuilt; one at a new address is more likely a slip.
    if known and known.server != found.server and not known.same_cluster(found):
        raise Refused(
            name,
            Reason.OTHER_CLUSTER,
            f"its kubeconfig now points at another cluster, {found.server}."
            " Point it back, or restart syncer if that is meant.",
        )


def duplicate(name: str, of: str) -> Refused:
    return Refused(
        name,
        Reason.DUPLICATE_MEMBER,
        f"this is the same cluster as member {of}. Remove one of the two.",
    )
