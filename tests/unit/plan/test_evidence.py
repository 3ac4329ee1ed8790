"""Rules that go by who wrote a value or an object, and by what other objects say of it."""

from dataclasses import replace

import pytest

from syncer.api import marks
from syncer.api.catalog import Catalog, Resource
from syncer.api.objects import Key, kind_of
from syncer.api.states import State
from syncer.plan.copy import read_copy
from syncer.plan.kinds import skips
from syncer.plan.kinds.storage import claim as read_claim
from syncer.plan.kinds.storage import volume as read_volume
from syncer.plan.kinds.table import local_paths
from syncer.plan.planner import Blocked
from syncer.plan.source import portable, read_source, skip_of
from tests.e2e.kinds.samples import RBAC, claim, having, job, pod, volume
from tests.support.objects import build, configmap, deployment, secret, service
from tests.support.planning import CATALOG, Plan, key_of, shop_policy
from tests.support.relations import autoscaler, mounting, owned_by

SPEC = {"f:spec": {"f:type": {}}}
STATUS = {"f:status": {}}
OWNING = {"f:data": {}, "f:metadata": {"f:ownerReferences": {}}}
BALANCER_ID = "kubernetes.digitalocean.com/load-balancer-id"
WIDGET = build("example.com/v1", "Widget", "widget")


def managed(obj, *entries):
    """Each entry is a manager and the fields that it owns."""
    fields = [{"manager": manager, "fieldsV1": owned} for manager, owned in entries]
    return obj | {"metadata": obj["metadata"] | {"managedFields": fields}}


def note(name):
    return {"f:metadata": {"f:annotations": {".": {}, f"f:{name}": {}}}}


def skip(obj):
    return skip_of(Key(kind_of(obj), "shop", obj["metadata"]["name"]), obj)


def sent(obj):
    return portable(kind_of(obj), obj)


def sent_notes(obj):
    return set(sent(obj).get("metadata", {}).get("annotations", ()))


@pytest.mark.parametrize(
    ("manager", "travels"),
    [
        ("pipeline", True),
        ("kubectl-annotate", True),
        ("digitalocean-cloud-controller-manager", False),
        ("anything-else", False),
    ],
)
def test_a_load_balancers_id_travels_only_if_a_user_wrote_it(manager, travels):
    obj = service("web", annotations={BALANCER_ID: "1"})
    obj = managed(obj, ("pipeline", SPEC), (manager, note(BALANCER_ID)))
    assert (BALANCER_ID in sent_notes(obj)) is travels


def test_with_no_evidence_a_load_balancers_id_stays():
    assert sent_notes(service("web", annotations={BALANCER_ID: "1"})) == set()


@pytest.mark.parametrize(
    ("entries", "travels"),
    [
        ([("operator", note("x")), ("operator", STATUS)], False),
        ([("new-cloud-controller-manager", note("x"))], False),
        ([("script", note("x"))], True),
        ([("kubectl-patch", note("x")), ("kubectl-patch", STATUS)], True),
        ([("author", note("x")), ("author", STATUS)], True),
        ([("operator", note("x") | STATUS), ("author", note("x"))], True),
    ],
)
def test_what_a_controller_wrote_back_is_local_in_any_kind(entries, travels):
    obj = build("example.com/v1", "Widget", "widget", {"annotations": {"x": "1"}})
    obj = managed(obj, ("author", SPEC), *entries)
    want = Plan([obj], shop_policy(["Widget"])).intent(obj)
    assert ("x" in want.to_create()["metadata"]["annotations"]) is travels
    assert (("metadata", "annotations", "x") in want.local) is not travels


def test_who_made_an_object_of_metadata_alone_is_no_controller():
    obj = build("v1", "Namespace", "team", {"annotations": {"x": "1"}})
    assert sent_notes(managed(obj, ("portal", note("x")), ("portal", STATUS))) == {"x"}


def test_a_label_travels_though_its_writer_also_set_the_status():
    label = {"f:metadata": {"f:labels": {"f:team": {}}}}
    obj = service("web", labels={"team": "a"})
    assert "metadata" in sent(managed(obj, ("helm", SPEC), ("script", label), ("script", STATUS)))
    assert "metadata" not in sent(managed(obj, ("helm", SPEC), ("k3s", label)))


@pytest.mark.parametrize(
    ("host", "named_by", "noted_by", "generation", "travels"),
    [
        ("any.example.com", None, None, 1, False),
        ("web.example.com", "kubectl-edit", None, 2, True),
        ("web-shop.apps.example.com", "kubectl-edit", None, 2, False),
        ("any.example.com", "client", "router", 1, False),
        ("web.apps.example.com", "kubectl-patch", "kubectl-annotate", 2, False),
        ("www.example.com", "client", "client", 2, True),
    ],
)
def test_a_routes_generated_name_stays_unless_a_user_replaced_it(
    host, named_by, noted_by, generation, travels
):
    generated = "openshift.io/host.generated"
    metadata = {"namespace": "shop", "generation": generation, "annotations": {generated: "true"}}
    route = build("route.openshift.io/v1", "Route", "web", metadata, spec={"host": host, "to": 1})
    entries = (named_by, {"f:spec": {"f:host": {}}}), (noted_by, note(generated))
    route = managed(route, *(entry for entry in entries if entry[0]))
    assert sent(route) == {"spec": {"to": 1} | ({"host": host} if travels else {})}


@pytest.mark.parametrize(
    ("name", "manager", "travels"),
    [
        ("ci-github-token-write", "script", True),
        ("ci-dockercfg-quay", "script", True),
        ("ci-token-write", "kubectl-create", True),
        ("ci-token-x7k2p", "kubectl-create", False),
        ("ci-dockercfg-abc12", "script", False),
    ],
)
def test_only_the_generated_form_of_an_accounts_secret_is_local(name, manager, travels):
    account = build("v1", "ServiceAccount", "ci", secrets=[{"name": name}])
    assert ("secrets" in sent(managed(account, (manager, {"f:secrets": {}})))) is travels


def test_each_topology_label_is_judged_by_itself():
    region, zone = "topology.kubernetes.io/region", "topology.kubernetes.io/zone"
    obj = pod("lone")
    obj["metadata"]["labels"] = {region: "mine", zone: "hosts"}
    mine = SPEC | {"f:metadata": {"f:labels": {f"f:{region}": {}}}}
    assert sent(managed(obj, ("user", mine)))["metadata"]["labels"] == {region: "mine"}


def test_only_what_the_server_merged_is_taken_out_of_a_selector():
    def expression(key, operator, value):
        return {"key": key, "operator": operator, "values": [value]}

    def apart(*expressions):
        term = {"matchLabelKeys": ["track"], "mismatchLabelKeys": ["tenant"]}
        term["labelSelector"] = {"matchExpressions": list(expressions)}
        return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}

    users = expression("track", "In", "x"), expression("tenant", "NotIn", "system")
    obj = pod("lone", affinity=apart(*users, expression("tenant", "NotIn", "one")))
    obj["metadata"]["labels"] = {"tenant": "one"}
    assert sent(obj)["spec"]["affinity"] == apart(*users)


def test_a_users_secrets_on_an_account_travel_and_the_clusters_do_not():
    users = ["git-login", "robot-token-ci"]
    entries = [
        {"name": name} for name in (*users, "robot-token-x7k2p", "robot-dockercfg-x7k2p", "old")
    ]
    pull = [{"name": "my-dockercfg-file"}, {"name": "robot-dockercfg-x7k2p"}]
    account = build("v1", "ServiceAccount", "robot", secrets=entries, imagePullSecrets=pull)

    def listing(names):
        return {"f:secrets": {f'k:{{"name":"{name}"}}': {} for name in names}}

    mine, theirs = listing([*users, "robot-token-x7k2p"]), listing(["old"])
    assert sent(managed(account, ("user", mine), ("k3s", theirs))) == {
        "secrets": entries[:2],
        "imagePullSecrets": pull[:1],
    }


def test_a_pod_leaves_its_place_and_its_pull_secret_behind():
    obj = pod(
        "lone", serviceAccountName="robot", imagePullSecrets=[{"name": "robot-dockercfg-x7k2p"}]
    )
    obj["metadata"] |= {
        "labels": {"topology.kubernetes.io/zone": "a"},
        "annotations": {"k8s.v1.cni.cncf.io/network-status": "[]"},
    }
    assert sent(obj) == {"spec": pod("lone", serviceAccountName="robot")["spec"]}


@pytest.mark.parametrize("manager", ["kube-controller-manager", "k3s", "kubelite"])
def test_a_claim_that_any_control_plane_made_is_released(manager):
    made = managed(claim("data-db-0"), (manager, {"f:spec": {"f:accessModes": {}}}))
    assert skip(made).releases
    assert skip(managed(claim("data-db-0"), ("user", SPEC), (manager, STATUS))) is None


@pytest.mark.parametrize(
    "obj",
    [
        managed(build("v1", "ServiceAccount", "builder"), ("openshift-controller-manager", SPEC)),
        managed(
            build("v1", "ServiceAccount", "deployer"),
            ("other", {"f:secrets": {'k:{"name":"deployer-dockercfg-x7k2p"}': {}}}),
        ),
        build(RBAC, "RoleBinding", "system:image-pullers"),
        build("v1", "ResourceQuota", "gke-resource-quotas"),
    ],
)
def test_metadata_shows_what_a_platform_puts_in_every_namespace(obj):
    assert skip(obj) is skips.BUILT_IN
    assert skips.BUILT_IN.releases


@pytest.mark.parametrize(
    ("labels", "skipped"),
    [
        ({"service.k8s.aws/stack-name": "web"}, True),
        ({"ingress.k8s.aws/stack": "group"}, True),
        ({"ingress.k8s.aws/stack-name": "web"}, True),
        ({"app": "web"}, False),
    ],
)
def test_only_a_target_group_binding_of_the_controllers_is_skipped(labels, skipped):
    found = skip(build("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "web", {"labels": labels}))
    assert bool(found and found.releases) is skipped


def test_only_the_charts_own_objects_are_skipped_for_its_label():
    metadata = {"labels": {"app.kubernetes.io/name": "cluster-syncer"}}
    assert skip(build(RBAC, "RoleBinding", "cluster-syncer-sources", metadata)).releases
    assert skip(build(RBAC, "RoleBinding", "on-call", metadata)) is None


def test_a_workloads_other_children_travel_unless_the_member_makes_the_workload():
    nightly = build("batch/v1", "CronJob", "nightly")
    mine, made = job("mine"), job("made")
    made["metadata"] |= owned_by(nightly)
    children = [configmap("of-mine", **owned_by(mine)), configmap("of-made", **owned_by(made))]
    plan = Plan([nightly, mine, made, *children], shop_policy(["Job", "ConfigMap"]))
    assert plan.copied() == {"mine", "of-mine"}


@pytest.mark.parametrize("controller", [True, False])
def test_what_a_script_ties_to_a_workload_travels(controller):
    app = managed(deployment("app"), ("helm", SPEC))
    child = managed(configmap("read", **owned_by(app, controller=controller)), ("script", OWNING))
    assert Plan([app, child], shop_policy(["Deployment", "ConfigMap"])).copied() == {"app", "read"}


def test_a_new_author_is_a_change_since_it_can_decide_who_made_a_child():
    one, other = (managed(WIDGET, (name, SPEC)) for name in ("user", "operator"))
    assert read_source(key_of(one), "v1", one) != read_source(key_of(other), "v1", other)


def serving(note=None):
    return service("web", annotations={note: "tls"} if note else {})


@pytest.mark.parametrize("stage", ["alpha", "beta"])
def test_only_the_secret_that_a_service_asks_for_is_its_child(stage):
    web = serving(f"service.{stage}.openshift.io/serving-cert-secret-name")
    owned = owned_by(web, controller=False)
    origin = {f"service.{stage}.openshift.io/originating-service-name": "web"}
    secrets = secret("tls", **owned), secret("other", **owned), secret("twin", annotations=origin)
    plan = Plan([web, *secrets], shop_policy(["Service", "Secret"]))
    assert plan.copied() == {"web", "other", "twin"}
    assert isinstance(Plan(secrets, shop_policy(["Service", "Secret"])).intent(secrets[0]), Blocked)


@pytest.mark.parametrize(("manager", "created"), [("anything", False), ("kubectl-create", True)])
def test_what_only_looks_like_a_serving_secret_keeps_its_copy_but_gets_no_new_one(manager, created):
    key = secret("tls", **owned_by(serving(), controller=False)) | {"type": "kubernetes.io/tls"}
    plan = Plan([serving(), managed(key, (manager, OWNING))], shop_policy(["Service", "Secret"]))
    assert plan.intent(key).recipe.creates is created


def test_an_account_that_may_have_lost_its_binding_waits_while_its_namespace_goes():
    builder, policy = build("v1", "ServiceAccount", "builder"), shop_policy(["ServiceAccount"])
    going = build("v1", "Namespace", "shop", {"deletionTimestamp": "2026-01-01T00:00:00Z"})
    assert isinstance(Plan([builder, going], policy).intent(builder), Blocked)
    assert Plan([builder, build("v1", "Namespace", "shop")], policy).copied() == {"builder"}


@pytest.mark.parametrize(
    ("manager", "travels"), [("operator", False), ("user", True), ("kubectl-create", True)]
)
def test_an_owner_that_does_not_control_counts_if_another_made_the_child(manager, travels):
    metadata = owned_by(WIDGET, controller=False)
    child = managed(secret("child", **metadata), (manager, OWNING))
    objects = [managed(WIDGET, ("user", SPEC)), child]
    assert ("child" in Plan(objects, shop_policy(["Widget", "Secret"])).copied()) is travels
    assert Plan(objects, shop_policy(["Secret"])).copied() == {"child"}
    orphaned = Plan([child], shop_policy(["Widget", "Secret"])).intent(child)
    assert isinstance(orphaned, Blocked) is (manager != "kubectl-create")


def test_a_child_travels_to_a_member_that_does_not_serve_its_parent():
    metadata = owned_by(WIDGET, controller=False)
    child = managed(secret("child", **metadata), ("operator", OWNING))
    plan = Plan([WIDGET, child], shop_policy(["Widget", "Secret"]))
    target, plain = plan.selector.target("edge", {}), Catalog({"Secret": CATALOG.kinds["Secret"]})
    assert plan.planner.intent(key_of(child), target).releases
    assert plan.planner.intent(key_of(child), replace(target, catalog=plain)).recipe.creates


@pytest.mark.parametrize(
    ("minimum", "host", "member", "written"),
    [(2, 3, 0, 3), (2, 0, 5, 0), (2, 3, 5, 5), (0, 3, 0, 0), (0, 0, 5, 5)],
)
def test_zero_is_the_members_only_if_its_autoscaler_can_choose_it(minimum, host, member, written):
    web, scaler = deployment("web", host), having(autoscaler("hpa", "web"), minReplicas=minimum)
    want = Plan([web, scaler], shop_policy(["Deployment", "HorizontalPodAutoscaler"])).intent(web)
    live = having(want.to_create(), replicas=member)
    live["metadata"] |= {"uid": "1", "resourceVersion": "1"}
    copy = read_copy(live, want.recipe.resource, want.local)
    assert want.to_replace(copy)["spec"]["replicas"] == written
    assert (copy.view == want.hash) is (written == member)
    assert not copy.stuck_at


@pytest.mark.parametrize("value", ["true", "True", "TRUE", "false", "False"])
def test_a_switch_may_have_any_letter_case(value):
    on = value.lower() == "true"
    menu = configmap("menu", annotations={marks.SUSPEND: value, marks.ALLOW_DELETE: value})
    plan = Plan([menu, configmap("other", annotations={marks.SKIP: value})], shop_policy())
    carried = plan.intent(menu).to_create()["metadata"]["annotations"]
    assert plan.intent(menu).suspended is on
    assert carried.get(marks.SUSPEND) == carried.get(marks.ALLOW_DELETE) == ("true" if on else None)
    assert ("other" in plan.copied()) is not on


@pytest.mark.parametrize("switch", [marks.SKIP, marks.SUSPEND, marks.ALLOW_DELETE])
@pytest.mark.parametrize("value", ["yes", "1", ""])
def test_any_other_value_fails_the_copy(switch, value):
    menu = configmap("menu", annotations={switch: value})
    want = Plan([menu], shop_policy()).intent(menu)
    assert (want.policy, want.status.state) == ("test", State.FAILED)
    assert switch in want.status.message


def test_a_skip_beside_an_unclear_annotation_removes_nothing():
    menu = configmap("menu", annotations={marks.SKIP: "True", marks.SUSPEND: "yes"})
    assert marks.SUSPEND in Plan([menu], shop_policy()).intent(menu).status.message


@pytest.mark.parametrize("switch", marks.SWITCHES)
def test_what_an_unclear_source_refers_to_is_neither_sent_nor_removed(switch):
    app, menu = mounting("app", "menu", annotations={switch: "yes"}), configmap("menu")
    plan = Plan([app, menu], shop_policy(["Deployment"], followReferences=["*"]))
    assert isinstance(plan.intent(menu), Blocked)


@pytest.mark.parametrize(
    ("asked", "fits"),
    [
        ({}, True),
        ({"resources": {"requests": {"storage": "1073M"}}}, True),
        ({"resources": {"requests": {"storage": "1074e6"}}}, False),
        ({"storageClassName": "other"}, False),
        ({"accessModes": ["ReadWriteMany"]}, False),
        ({"volumeMode": "Block"}, False),
        ({"selector": {"matchLabels": {"disk": "slow"}}}, False),
    ],
)
def test_which_claims_could_take_a_volume(asked, fits):
    asking = read_claim(claim("data", **{"storageClassName": "hand"} | asked))
    assert asking.could_take(read_volume(volume("disk", "hand")), {"disk": "fast"}) is fits


@pytest.mark.parametrize(
    ("on_member", "stuck"),
    [
        ({"name": "data", "uid": "1"}, ""),
        ({"name": "x"}, ""),
        ({"name": "x", "uid": "1"}, "spec.claimRef"),
    ],
)
def test_a_bound_volume_is_never_moved_to_another_claim(on_member, stuck):
    wanted = volume("disk", "hand", claimRef={"namespace": "shop", "name": "data"})
    live = volume(
        "disk",
        "hand",
        {"uid": "1", "resourceVersion": "1"},
        claimRef={"namespace": "shop"} | on_member,
    )
    volumes = Resource("", "v1", "PersistentVolume", "persistentvolumes", False)
    assert read_copy(live, volumes, local_paths(volumes.id, wanted)).stuck_at == stuck


@pytest.mark.parametrize(
    "driver", ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"]
)
def test_the_secret_of_any_volume_is_a_reference(driver):
    obj = pod("lone", volumes=[{driver: {"secretRef": {"name": "key"}}}])
    assert read_source(key_of(obj), "v1", obj).references == (Key("Secret", "shop", "key"),)
