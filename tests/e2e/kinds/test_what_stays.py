"""What belongs to one cluster stays there, and what a user wrote travels.

Other projects' controllers are played by writes under their field managers' names.
"""

import pytest

from syncer.api import marks
from tests.e2e.kinds.samples import RBAC, autoscaler, having, job, names, noted, pod, uid
from tests.support.guards import refusal, wait_guarded
from tests.support.objects import (
    build,
    configmap,
    crd,
    custom,
    deployment,
    policy,
    secret,
    service,
)
from tests.support.relations import owned_by, using
from tests.support.waiting import eventually

BALANCER_ID = "loadbalancer.openstack.org/load-balancer-id"
SIGNED_BY = "service.beta.openshift.io/serving-cert-signed-by"
INJECT = {"service.beta.openshift.io/inject-cabundle": "true"}
CLOUD = {"fieldManager": "openstack-cloud-controller-manager"}
SERVICE_CA = {"fieldManager": "service-ca-operator"}
KINDS = ["cm", "secret", "svc", "sa", "rolebinding", "deploy", "hpa", "job", "pod"]


@pytest.fixture(scope="module")
def shop(module_world):
    world = module_world
    world.member.ensure_namespace()
    for site in (world.host, world.member):
        eventually(lambda site=site: site.get("sa", "default"))
    world.arguments = "--config", world.config(policy(world.namespace, KINDS))
    world.run = world.start(*world.arguments)
    return world


def notes(site, kind, name):
    return site.get(kind, name)["metadata"].get("annotations", {})


def change_on_host(shop, kind, name):
    """Make us write the copy again, and return it."""
    shop.host.patch(kind, name, {"metadata": {"labels": {"round": "2"}}})
    eventually(lambda: shop.member.get(kind, name)["metadata"]["labels"]["round"])
    shop.settle(shop.run)
    return shop.member.get(kind, name)


def binding(name, **metadata):
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
    return build(RBAC, "RoleBinding", name, metadata, roleRef=role)


def test_each_cluster_keeps_its_own_load_balancer_unless_a_user_named_one(shop):
    host, member = shop.host, shop.member
    host.create(service("named", "LoadBalancer", annotations={BALANCER_ID: "shared"}))
    host.create(service("own", "LoadBalancer"))
    eventually(lambda: member.get("svc", "own"))
    written = (BALANCER_ID, SIGNED_BY, "unknown.example.com/id")
    host.patch("svc", "own", noted(dict.fromkeys(written, "host")), **CLOUD)
    shop.settle(shop.run)
    assert not notes(member, "svc", "own").keys() & written

    member.patch("svc", "own", noted(dict.fromkeys(written, "member")), **CLOUD)
    kept = change_on_host(shop, "svc", "own")["metadata"]["annotations"]
    assert {kept[name] for name in written} == {"member"}
    assert notes(member, "svc", "named")[BALANCER_ID] == "shared"


def test_each_cluster_injects_its_own_authority(shop):
    shop.host.create(configmap("trust", {"service-ca.crt": "host"}, annotations=INJECT))
    assert "data" not in eventually(lambda: shop.member.get("cm", "trust"))
    shop.member.patch("cm", "trust", {"data": {"service-ca.crt": "member"}}, **SERVICE_CA)
    assert change_on_host(shop, "cm", "trust")["data"] == {"service-ca.crt": "member"}


def test_a_serving_secret_is_left_to_the_member_and_an_earlier_copy_released(shop):
    host, member = shop.host, shop.member
    host.create(service("served"))
    host.create(secret("serving"))
    before = eventually(lambda: uid(member, "secret", "serving"))
    origin = {"service.beta.openshift.io/originating-service-name": "served"}
    host.patch("secret", "serving", noted(origin), **SERVICE_CA)
    eventually(lambda: marks.OWNER not in notes(member, "secret", "serving"))
    assert uid(member, "secret", "serving") == before


def test_what_a_platform_or_the_chart_puts_in_a_namespace_is_not_copied(shop):
    host, member = shop.host, shop.member
    host.create(binding("system:deployers"))
    host.create(
        binding("cluster-syncer-sources", labels={"app.kubernetes.io/name": "cluster-syncer"})
    )
    host.create(binding("mine"))
    eventually(lambda: member.get("rolebinding", "mine"))
    for name in ("deployer", "builder"):
        host.create(build("v1", "ServiceAccount", name))
    eventually(lambda: member.get("sa", "builder"))
    shop.settle(shop.run)
    assert names(member, "RoleBinding") == {"mine"}
    assert "deployer" not in names(member, "sa")


def test_a_secret_that_a_user_lists_on_an_account_comes_and_goes(shop):
    host, member = shop.host, shop.member
    login, token = {"name": "git-login"}, {"name": "robot-token-x7k2p"}
    host.create(build("v1", "ServiceAccount", "robot", secrets=[login]))
    assert eventually(lambda: member.get("sa", "robot"))["secrets"] == [login]
    member.patch("sa", "robot", {"secrets": [login, token]}, fieldManager="k3s")
    host.patch("sa", "robot", {"secrets": None})
    eventually(lambda: member.get("sa", "robot")["secrets"], equals=[token])


def test_a_job_gets_the_config_map_that_it_owns(shop):
    owner = shop.host.create(job("report", suspend=True))
    shop.host.create(configmap("script", **owned_by(owner)))
    copy = eventually(lambda: shop.member.get("cm", "script"))
    assert "ownerReferences" not in copy["metadata"]


def test_each_server_merges_label_keys_into_a_pods_selectors_once(shop):
    term = {"topologyKey": "zone", "matchLabelKeys": ["track"], "labelSelector": {}}
    spread = term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    apart = term | {"mismatchLabelKeys": ["tenant"], "labelSelector": {"matchLabels": {"a": "b"}}}
    affinity = {
        "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]},
        "podAntiAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [
                {"weight": 1, "podAffinityTerm": apart}
            ]
        },
    }
    obj = pod("spread", topologySpreadConstraints=[spread], affinity=affinity)
    obj["metadata"]["labels"] = {"track": "blue", "tenant": "one"}
    source = shop.host.create(obj)
    before = eventually(lambda: uid(shop.member, "Pod", "spread"))
    copy = change_on_host(shop, "Pod", "spread")
    assert copy["metadata"]["uid"] == before
    for field in ("topologySpreadConstraints", "affinity"):
        assert copy["spec"][field] == source["spec"][field]


def test_an_autoscaler_has_the_replicas_except_for_zero(shop):
    host, member = shop.host, shop.member

    def replicas():
        return member.get("deploy", "web")["spec"]["replicas"]

    web = deployment("web", replicas=0)
    host.create(having(autoscaler(web), minReplicas=2))
    eventually(lambda: member.get("hpa", "web"))
    host.create(web)
    eventually(replicas, equals=0)
    host.scale("deploy", "web", 3)
    eventually(replicas, equals=3)
    member.scale("deploy", "web", 5)
    assert change_on_host(shop, "deploy", "web")["spec"]["replicas"] == 5
    member.scale("deploy", "web", 0)
    eventually(replicas, equals=3)
    host.scale("deploy", "web", 0)
    eventually(replicas, equals=0)


def test_a_restart_writes_nothing(shop):
    shop.settle(shop.run)
    shop.run.stop()
    shop.member.forget_requests()
    shop.once(*shop.arguments)
    assert shop.member.writes() == []


def test_a_guard_lets_the_members_controllers_fill_in_what_is_theirs(world, host, member):
    host.create(configmap("trust", {}, annotations=INJECT))
    host.create(configmap("plain", {}))
    host.create(service("web"))
    world.once("-n", world.namespace, "--kinds", "cm,svc", "--guard", "Deny")
    wait_guarded(member, "cm", "trust")
    bundle = {"data": {"service-ca.crt": "member"}}
    assert not refusal(member.patch, "cm", "trust", bundle)
    assert not refusal(member.patch, "svc", "web", noted({BALANCER_ID: "1", SIGNED_BY: "ca"}))
    assert refusal(member.patch, "cm", "plain", bundle)
    assert refusal(member.patch, "cm", "trust", {"data": {"other": "x"}})


def test_an_unclear_annotation_is_reported_and_changes_nothing(world, host, member):
    arguments = "-n", world.namespace, "--kinds", "cm"
    host.create(configmap("old"))
    world.once(*arguments)
    host.patch("cm", "old", noted({marks.SKIP: "yes"}))
    host.create(configmap("new", annotations={marks.SUSPEND: "on"}))
    member.forget_requests()

    output = world.once(*arguments, expect=1).output
    assert marks.SKIP in output
    assert marks.SUSPEND in output
    assert member.writes() == []
    assert marks.SKIP in world.command("explain", "cm/old", *arguments).output


def test_references_of_any_volume_and_those_that_an_override_adds_are_followed(world, host, member):
    share = {"name": "share", "azureFile": {"secretName": "azure", "shareName": "files"}}
    pull = {"spec": {"template": {"spec": {"imagePullSecrets": [{"name": "${member.name}"}]}}}}
    overrides = [{"resources": [{"kinds": ["deploy"]}], "mergePatch": pull}]
    for name in ("azure", member.name, "unused"):
        host.create(secret(name))
    config = policy(world.namespace, ["deploy"], followReferences=["Secret"], overrides=overrides)
    run = world.start("--config", world.config(config))
    run.wait_idle()
    host.create(using("app", {"volumes": [share]}))
    eventually(lambda: names(member, "Secret"), equals={"azure", member.name})


def test_a_certificates_secret_travels_only_where_the_certificate_does_not(world, host, members):
    definition = crd("Certificate", group="cert-manager.io")
    issuing, plain = members
    for site in (host, issuing):
        site.install(definition)
    host.create(custom(definition, "site", {"secretName": "tls"}))
    for name, certificate in (("tls", "site"), ("duplicate", "site"), ("left", "gone")):
        host.create(secret(name, annotations={"cert-manager.io/certificate-name": certificate}))
    kinds = "secret,certificates.cert-manager.io"
    run = world.start("-n", world.namespace, "--kinds", kinds, members=members)

    eventually(lambda: names(plain, "Secret"), equals={"tls", "duplicate", "left"})
    eventually(lambda: names(issuing, "Secret") >= {"duplicate", "left"})
    run.wait_idle()
    assert "tls" not in names(issuing, "Secret")

    plain.install(definition)
    eventually(lambda: marks.OWNER not in notes(plain, "secret", "tls"))
