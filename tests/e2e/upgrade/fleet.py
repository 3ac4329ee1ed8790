"""The clusters on which a release is captured, and later restored."""

from contextlib import ExitStack, closing, contextmanager

from syncer.api import marks
from syncer.sandbox.cluster import ClusterSpec
from tests.support.site import Site

NAMESPACE = "shop"
# `edge` is joined with full rights, and `kiosk` with those for a few kinds in one namespace.
NAMES = ("host", "edge", "kiosk")
WIDGETS = "widgets.upgrade.example.com"
NAMESPACED = (
    *("ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "PersistentVolumeClaim"),
    *("Service", "Ingress", "NetworkPolicy", "HorizontalPodAutoscaler", "PodDisruptionBudget"),
    *("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod", WIDGETS),
)
CLUSTER_SCOPED = (
    *("Namespace", "CustomResourceDefinition", "PersistentVolume", "StorageClass"),
    *("PriorityClass", "ClusterRole", "ClusterRoleBinding"),
)


def specs(*, controllers):
    return [ClusterSpec(name, controllers=controllers) for name in NAMES]


@contextmanager
def open_sites(sandbox, folder):
    with ExitStack() as stack:
        sites = (Site(cluster, folder, NAMESPACE, "syncer") for cluster in sandbox.clusters)
        yield [stack.enter_context(closing(site)) for site in sites]


def kinds_on(site):
    """The namespaced kinds that it serves."""
    return [kind for kind in NAMESPACED if (site.name, kind) != ("kiosk", WIDGETS)]


def copies(member):
    """By (kind, name). A child that has inherited a copy's marks is not one."""
    found = {}
    for kind in (*kinds_on(member), *CLUSTER_SCOPED):
        for obj in member.list(kind, labels=marks.OWNER):
            name = obj["metadata"]["name"]
            source = obj["metadata"].get("annotations", {}).get(marks.SOURCE, "")
            if source.endswith(f"/{name}"):
                found[obj["kind"], name] = obj
    return found


def add_load_balancer_class(webhooks, member):
    """As a cloud's webhook does: only on CREATE, and to a field that cannot change later."""

    def add(service):
        if service["spec"]["type"] == "LoadBalancer":
            service["spec"]["loadBalancerClass"] = "example.com/cloud"

    webhooks.mutating(member, add, ["services"], ["CREATE"])
