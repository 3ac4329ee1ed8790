"""What is released instead of deleted, and what waits until nothing on the member needs it."""

from syncer.api import marks
from tests.support.objects import build, configmap, crd, custom, deployment, unique
from tests.support.waiting import eventually

ALLOWED = {marks.ALLOW_DELETE: "true"}
CHOSEN = {"labelSelector": {"matchLabels": {"sync": "yes"}}}
ON, OFF = ({"metadata": {"labels": {"sync": value}}} for value in ("yes", None))


def claim(name, **metadata):
    size = {"requests": {"storage": "1Gi"}}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "none", "resources": size}
    return build("v1", "PersistentVolumeClaim", name, metadata, spec=spec)


def volume(name, **metadata):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "storageClassName": name,
        "hostPath": {"path": "/data"},
    }
    return build("v1", "PersistentVolume", name, metadata, spec=spec)


def is_released(obj):
    metadata = obj["metadata"]
    keys = [*metadata.get("labels", {}), *metadata.get("annotations", {})]
    return "deletionTimestamp" not in metadata and not any(marks.GROUP in key for key in keys)


def test_what_holds_data_is_released_unless_it_allows_deletion(scene):
    host, member = scene.host, scene.member
    kept_volume, spare_volume, definition = unique("kept"), unique("spare"), crd()
    widgets = host.install(definition)
    host.create(claim("kept"))
    host.create(claim("spare", annotations=ALLOWED))
    host.create(volume(kept_volume))
    host.create(volume(spare_volume, annotations=ALLOWED))
    eventually(lambda: host.patch("sa", "default", {"metadata": {"annotations": ALLOWED}}))
    kept = {"pvc": "kept", "pv": kept_volume, "crd": widgets, "ns": scene.name, "sa": "default"}
    spare = {"pvc": "spare", "pv": spare_volume}
    everything = [*kept.items(), *spare.items()]
    for kind, name in everything:
        host.patch(kind, name, ON)
    rules = [
        {"kinds": [kind], "names": [name], **CHOSEN}
        | ({"namespaces": [scene.name]} if kind in ("pvc", "sa") else {})
        for kind, name in everything
    ]
    scene.select(resources=rules, onConflict="Adopt")
    scene.wait(Synced=7)
    uids = {kind: member.get(kind, name)["metadata"]["uid"] for kind, name in kept.items()}

    for kind, name in everything:
        host.patch(kind, name, OFF)
    scene.wait()

    for kind, name in kept.items():
        left = member.get(kind, name)
        assert is_released(left) and left["metadata"]["uid"] == uids[kind], kind
    for kind, name in spare.items():
        scene.wait_gone(kind, name)


def test_on_remove_release_leaves_the_copy_running(scene):
    scene.host.create(configmap("menu", {"tea": "2"}, labels={"app": "shop"}))
    scene.select(onRemove="Release")
    scene.wait(Synced=1)
    scene.host.delete("cm", "menu")
    scene.wait()
    left = scene.member.get("cm", "menu")
    assert is_released(left)
    assert (left["data"], left["metadata"]["labels"]) == ({"tea": "2"}, {"app": "shop"})


def test_a_release_by_a_built_in_rule_is_never_held(scene):
    scene.host.create(configmap("menu"))
    scene.select(deleteLimit=0)
    scene.wait(Synced=1)
    chart = {"app.kubernetes.io/name": "cluster-syncer"}
    scene.host.create(configmap("cluster-syncer"))
    scene.wait(Synced=2)
    scene.host.patch("cm", "cluster-syncer", {"metadata": {"labels": chart}})
    scene.wait(Synced=1)
    assert is_released(scene.member.get("cm", "cluster-syncer"))


def test_a_namespace_or_crd_stays_while_it_holds_what_is_not_ours(scene):
    host, member, definition = scene.host, scene.member, crd(annotations=ALLOWED)
    widgets = host.install(definition)
    host.patch("ns", scene.name, {"metadata": {"annotations": ALLOWED}})
    both = {"ns": scene.name, "crd": widgets}
    for kind, name in both.items():
        host.patch(kind, name, ON)
    scene.select(resources=[{"kinds": [k], "names": [n], **CHOSEN} for k, n in both.items()])
    scene.wait(Synced=2)
    eventually(lambda: member.create(custom(definition, "theirs", namespace="default")))
    # An owner outside the namespace does not answer for it.
    owner = member.get("ns", "default")
    reference = {"apiVersion": "v1", "kind": "Namespace", "name": "default"}
    member.create(
        configmap("theirs", ownerReferences=[reference | {"uid": owner["metadata"]["uid"]}])
    )

    for kind, name in both.items():
        host.patch(kind, name, OFF)
    scene.wait(Held=2)
    assert "theirs" in str(scene.warning("NotEmpty"))
    assert member.writes(verb="delete") == []

    member.delete(widgets, "theirs", "default")
    member.delete("cm", "theirs")
    eventually(
        lambda: {write.name for write in member.writes(verb="delete", code=200)},
        equals={scene.name, widgets},
    )


def test_a_config_map_outlasts_its_reference_while_a_pod_uses_it(scene):
    host, member = scene.host, scene.member
    web = deployment("web", replicas=0)
    pod_spec = web["spec"]["template"]["spec"]
    pod_spec["volumes"] = [{"name": name, "configMap": {"name": name}} for name in ("a", "b")]
    for obj in (configmap("a"), configmap("b"), web):
        host.create(obj)
    scene.select("Deployment", followReferences=["ConfigMap"])
    scene.wait(Synced=3)
    eventually(lambda: member.create(build("v1", "Pod", "old", spec=pod_spec)))

    host.patch("deploy", "web", [{"op": "remove", "path": "/spec/template/spec/volumes"}])
    scene.wait(Synced=1, Held=2)
    assert "pod old still uses it" in str(scene.warning("InUse"))

    # The two were let through under the old limit. That does not carry over.
    scene.select("Deployment", followReferences=["ConfigMap"], deleteLimit=1)
    scene.warning("DeleteLimit")
    member.delete("pod", "old")
    scene.wait(Synced=1, Held=2)
    assert scene.deletes() == []


def test_it_goes_once_no_pod_uses_it(scene):
    host, member = scene.host, scene.member
    web = deployment("web", replicas=0)
    pod_spec = web["spec"]["template"]["spec"]
    pod_spec["containers"][0]["envFrom"] = [{"configMapRef": {"name": "settings"}}]
    host.create(configmap("settings"))
    host.create(web)
    scene.select("Deployment", followReferences=["ConfigMap"])
    scene.wait(Synced=2)
    eventually(lambda: member.create(build("v1", "Pod", "old", spec=pod_spec)))

    host.delete("deploy", "web")
    scene.wait(Held=1)
    assert scene.copies() == {"settings"}
    member.delete("pod", "old")
    scene.wait_gone("cm", "settings")
