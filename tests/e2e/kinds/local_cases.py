"""An object for each rule about local fields, and what each cluster makes of it."""

import base64
from dataclasses import dataclass, field

from syncer.sandbox import pki
from tests.e2e.kinds.samples import (
    NETWORKING,
    RBAC,
    autoscaler,
    claim,
    daemon_set,
    having,
    job,
    noted,
    pod,
    pod_spec,
    stateful_set,
    storage_class,
    volume,
)
from tests.support.objects import (
    build,
    configmap,
    crd,
    deployment,
    namespace_object,
    service,
)

NAMESPACE = "shop"
NEXT_TEMPLATE = {"spec": {"template": noted({"restarted": "once"})}}
BOUND = {"/status/phase": "Bound"}
HOST_CA, MEMBER_CA = (base64.b64encode(pki.new_authority(n).cert).decode() for n in "ab")
INJECT = {"cert-manager.io/inject-ca-from": "shop/serving"}
TOOL_NOTES = {
    "kubectl.kubernetes.io/last-applied-configuration": "{}",
    "argocd.argoproj.io/tracking-id": "shop:/ConfigMap:shop/marked",
    "meta.helm.sh/release-name": "shop",
}
FLUX = {"kustomize.toolkit.fluxcd.io/name": "shop"}
TOOL_LABELS = FLUX | {"applyset.kubernetes.io/part-of": "applyset-x-v1"}


@dataclass(frozen=True)
class Case:
    """Paths are JSON Pointers."""

    source: dict
    # Patches that stand in for a controller which the sandbox lacks.
    on_host: dict | list | None = None
    on_member: dict | list | None = None
    # The source has a value here, which must never show on the copy.
    hosts: tuple = ()
    # The copy gets a value here, which must outlast our writes.
    members: tuple = ()
    # The copy comes to have these values.
    expected: dict = field(default_factory=dict)

    @property
    def key(self):
        return self.source["kind"], self.source["metadata"]["name"]


def at(part, *names):
    return tuple(f"/metadata/{part}/{name.replace('/', '~1')}" for name in names)


def apart(source, *paths, **rest):
    """Each cluster has a value of its own at these paths."""
    return Case(source, hosts=paths, members=paths, **rest)


def written_back(source, *names):
    """Each cluster's controllers write these annotations."""
    host, member = (noted(dict.fromkeys(names, side)) for side in ("host", "member"))
    return apart(source, *at("annotations", *names), on_host=host, on_member=member)


def injected(source, path):
    host, member = ([{"op": "add", "path": path, "value": ca}] for ca in (HOST_CA, MEMBER_CA))
    return apart(source, path, on_host=host, on_member=member)


def webhook_configuration(kind, name, annotations=None, **client):
    """It has no rules, so no server calls it."""
    webhook = {
        "name": "check.example.com",
        "clientConfig": {"url": "https://127.0.0.1:1/"} | client,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    metadata = {"annotations": annotations}
    kind = f"{kind}WebhookConfiguration"
    return build("admissionregistration.k8s.io/v1", kind, name, metadata, webhooks=[webhook])


def ingress(name):
    backend = {"service": {"name": "plain", "port": {"number": 80}}}
    return build(NETWORKING, "Ingress", name, spec={"defaultBackend": backend})


def default_classes(side):
    """The host's are copied. They must not become the member's defaults."""
    storage, entry = (
        {"annotations": {f"{kind}.kubernetes.io/is-default-class": "true"}}
        for kind in ("storageclass", "ingressclass")
    )
    return [
        storage_class(side, storage),
        build(NETWORKING, "IngressClass", side, entry, spec={"controller": "example.com/in"}),
        build("scheduling.k8s.io/v1", "PriorityClass", side, value=len(side), globalDefault=True),
    ]


def surroundings(side):
    """What each cluster has of its own. None of it is selected."""
    rule = {"apiGroups": [""], "resources": [f"{side}s"], "verbs": ["get"]}
    return [
        build("v1", "Node", side),
        build(RBAC, "ClusterRole", f"{side}-part", {"labels": {"part-of": "whole"}}, rules=[rule]),
        volume(f"{side}-disk", "by-hand"),
    ]


def _services():
    ports = [
        {"name": "chosen", "port": 53, "protocol": "UDP", "nodePort": 30053},
        {"name": "allocated", "port": 80},
    ]
    yield apart(service("plain"), "/spec/clusterIP", "/spec/clusterIPs")
    yield Case(having(service("headless"), clusterIP="None"), expected={"/spec/clusterIP": "None"})
    yield Case(
        having(service("dual"), ipFamilyPolicy="PreferDualStack"),
        members=("/spec/ipFamilies", "/spec/clusterIPs"),
        expected={"/spec/ipFamilyPolicy": "PreferDualStack"},
    )
    yield apart(
        having(service("ports", "NodePort"), ports=ports),
        "/spec/ports/1/nodePort",
        expected={"/spec/ports/0/nodePort": 30053},
    )
    yield apart(
        having(service("local", "LoadBalancer"), externalTrafficPolicy="Local"),
        "/spec/healthCheckNodePort",
        "/spec/ports/0/nodePort",
    )
    yield written_back(
        service("balanced", "LoadBalancer"),
        "cloud.google.com/neg-status",
        "metallb.io/ip-allocated-from-pool",
        "field.cattle.io/publicEndpoints",
    )
    yield written_back(ingress("balanced"), "ingress.kubernetes.io/backends")
    yield apart(ingress("classless"), "/spec/ingressClassName")


def _workloads():
    for make, note in (
        (deployment, "deployment.kubernetes.io/revision"),
        (daemon_set, "deprecated.daemonset.template.generation"),
    ):
        [path] = at("annotations", note)
        yield Case(make("rolled"), NEXT_TEMPLATE, members=(path,), expected={path: "1"})
    scaled = deployment("scaled", replicas=2)
    five = {"spec": {"replicas": 5}}
    yield Case(scaled, on_member=five, expected={"/spec/replicas": 5})
    yield Case(autoscaler(scaled))
    template = {"metadata": {"name": "data"}, "spec": claim("data")["spec"]}
    yield Case(
        stateful_set("db", volumeClaimTemplates=[template]), expected={"/status/replicas": 1}
    )

    generated = (
        "/spec/selector",
        "/spec/template/metadata/labels/controller-uid",
        "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid",
    )
    yield Case(
        job("migrate", ttlSecondsAfterFinished=1),
        hosts=(*generated, *at("labels", "controller-uid"), "/spec/ttlSecondsAfterFinished"),
        members=generated,
        expected={"/status/active": 1},
    )
    labels = {"controller-uid": "mine"}
    manual = {"metadata": {"labels": labels}, "spec": pod_spec()}
    yield Case(
        job("manual", manualSelector=True, selector={"matchLabels": labels}, template=manual),
        expected={"/spec/selector/matchLabels": labels, "/status/active": 1},
    )
    nightly = {"schedule": "0 0 30 2 *", "jobTemplate": {"spec": job("")["spec"]}}
    yield Case(build("batch/v1", "CronJob", "nightly", spec=nightly))
    yield apart(
        pod("lone", nodeName="host"),
        "/spec/nodeName",
        "/spec/priority",
        "/spec/priorityClassName",
        "/spec/volumes/0/name",
        "/spec/containers/0/volumeMounts/0/name",
        on_member=build("v1", "Binding", "lone", target={"name": "member"}),
    )


def _storage():
    yield apart(claim("bound", storageClassName="by-hand"), "/spec/volumeName", expected=BOUND)
    yield apart(claim("classless"), "/spec/storageClassName")
    yield written_back(claim("placed", storageClassName=""), "volume.kubernetes.io/selected-node")
    reserved = {"name": "reserved", "namespace": NAMESPACE}
    for name, of_volume, of_claim in (
        ("matched", {}, {}),
        ("reserved", {"claimRef": reserved}, {"volumeName": "reserved"}),
    ):
        yield apart(volume(name, name, **of_volume), "/spec/claimRef/uid", expected=BOUND)
        yield Case(claim(name, storageClassName=name, **of_claim), expected=BOUND)


def _access():
    def account(suffix):
        generated = {"name": f"builder-dockercfg-{suffix}"}
        return {"secrets": [generated], "imagePullSecrets": [{"name": "registry"}, generated]}

    yield apart(
        build("v1", "ServiceAccount", "builder"),
        "/secrets",
        "/imagePullSecrets/1",
        on_host=account("x7k2p"),
        on_member=account("q9z4b"),
        expected={"/imagePullSecrets/0/name": "registry"},
    )
    metadata = {"annotations": {"kubernetes.io/service-account.name": "builder"}}
    yield apart(
        build("v1", "Secret", "token", metadata, type="kubernetes.io/service-account-token"),
        "/data/token",
        *at("annotations", "kubernetes.io/service-account.uid"),
    )
    rule = {"clusterRoleSelectors": [{"matchLabels": {"part-of": "whole"}}]}
    yield apart(build(RBAC, "ClusterRole", "whole", aggregationRule=rule), "/rules/0/resources")


def _trust():
    path = "/webhooks/0/clientConfig/caBundle"
    yield injected(webhook_configuration("Mutating", "injected", INJECT), path)
    yield Case(
        webhook_configuration("Validating", "absent"),
        on_member=[{"op": "add", "path": path, "value": MEMBER_CA}],
        members=(path,),
    )
    yield Case(
        webhook_configuration("Validating", "given", caBundle=HOST_CA), expected={path: HOST_CA}
    )
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}}
    yield injected(
        having(
            crd(group="converted.example.com", annotations=INJECT),
            conversion={"strategy": "Webhook", "webhook": webhook},
        ),
        "/spec/conversion/webhook/clientConfig/caBundle",
    )


def _any_kind():
    yield Case(
        configmap("marked", annotations=TOOL_NOTES, labels=TOOL_LABELS),
        hosts=(*at("annotations", *TOOL_NOTES), *at("labels", *TOOL_LABELS)),
    )
    yield Case(
        having(service("selecting", labels=FLUX), selector=FLUX),
        expected=dict.fromkeys(at("labels", *FLUX), "shop"),
    )
    yield apart(
        configmap("held", finalizers=["example.com/host"]),
        "/metadata/finalizers",
        on_member={"metadata": {"finalizers": ["example.com/member"]}},
    )
    yield written_back(namespace_object("team"), "openshift.io/sa.scc.mcs", "cattle.io/status")


def _classes():
    storage, entry, priority = default_classes("host")
    for source in (storage, entry):
        yield Case(source, hosts=at("annotations", *source["metadata"]["annotations"]))
    yield Case(priority, hosts=("/globalDefault",))


CASES = [
    *_classes(),
    *_any_kind(),
    *_services(),
    *_workloads(),
    *_storage(),
    *_access(),
    *_trust(),
]
