"""Whose requests a guard lets through, in CEL."""

from dataclasses import dataclass

from syncer.api.builtin import ADMISSION_BINDINGS
from syncer.guard import cel
from syncer.plan.managed_fields import OUR_MANAGER

# Named one by one, since kube-system's other accounts belong to add-ons. The autoscaler is not
# here: it may scale only the copies whose replicas are the member's, as anyone may.
_CONTROLLERS = (
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "endpoint-controller",
    "expand-controller",
    "generic-garbage-collector",
    "job-controller",
    "legacy-service-account-token-cleaner",
    "namespace-controller",
    "node-controller",
    "persistent-volume-binder",
    "pod-garbage-collector",
    "pv-protection-controller",
    "pvc-protection-controller",
    "replicaset-controller",
    "replication-controller",
    "service-controller",
    "statefulset-controller",
)
_COMPONENTS = ("system:apiserver", "system:kube-controller-manager", "system:kube-scheduler")
_USER = "request.userInfo.username"
_GROUPS = "request.userInfo.?groups.orValue([])"

CONTROL_PLANE = cel.any_of(
    [
        f"{_USER} in {cel.literal(list(_COMPONENTS))}",
        cel.matches(_USER, f"system:serviceaccount:kube-system:(?:{'|'.join(_CONTROLLERS)})"),
        f'(request.resource.resource == "pods" && "system:nodes" in {_GROUPS})',
    ]
)

# How our writer's requests look. A delete has no field manager, but ours has both preconditions.
_FROM_SYNCER = cel.let(
    "o",
    "request.options",
    f'o != null && (o.?fieldManager.orValue("") == {cel.literal(OUR_MANAGER)}'
    " || (o.?preconditions.?uid.hasValue() && o.?preconditions.?resourceVersion.hasValue()"
    " && o.?propagationPolicy.hasValue()))",
)
_MAY_LIFT = (
    f'authorizer.group("{ADMISSION_BINDINGS.group}")'
    f'.resource("{ADMISSION_BINDINGS.plural}").check("delete").allowed()'
)


@dataclass(frozen=True)
class Exempt:
    # The user that we are on this member.
    syncer: str
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    @property
    def expression(self) -> str:
        """Our user alone is not enough: whoever shares our kubeconfig is still guarded against.

        Nor is it needed. Syncer run by someone who could lift the guard anyway passes too, so that
        a new identity, a takeover or `syncer prune` is never locked out.
        """
        terms = [f"{_USER} in {cel.literal(sorted(self.users))}"] if self.users else []
        if self.groups:
            terms.append(f"{_GROUPS}.exists(g, g in {cel.literal(sorted(self.groups))})")
        terms.append(f"({_FROM_SYNCER} && ({_USER} == {cel.literal(self.syncer)} || {_MAY_LIFT}))")
        return cel.any_of(terms)
