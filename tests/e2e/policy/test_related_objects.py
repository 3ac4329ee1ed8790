"""References, owners and autoscalers: a change to one object re-decides the others."""

from syncer.api import marks
from tests.support.objects import build, configmap, crd, custom, deployment, policy, secret
from tests.support.relations import (
    CONFIGMAPS,
    EVERY_REFERENCE,
    SECRETS,
    autoscaler,
    owned_by,
    tls_ingress,
    using,
)
from tests.support.reloading import copies, written
from tests.support.waiting import eventually


def test_references_are_followed_as_they_come_and_go(config, host, member, namespace):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for obj in (
        *map(configmap, [*CONFIGMAPS, "unused"]),
        *map(secret, [*SECRETS, "tls", "via-account", "next", "excluded"]),
        secret("skipped", annotations={marks.SKIP: "true"}),
        build("v1", "PersistentVolumeClaim", "claim", spec=claim),
        build("v1", "ServiceAccount", "account", imagePullSecrets=[{"name": "via-account"}]),
        using("app", EVERY_REFERENCE),
        tls_ingress("site", "tls"),
    ):
        host.create(obj)
    spec = {"followReferences": ["*"], "exclude": [{"names": ["excluded"]}]}
    run = config.start(policy(namespace, ["Deployment", "Ingress"], **spec))
    run.wait_copies(policy="test", Synced=len(CONFIGMAPS) + len(SECRETS) + 6)
    assert copies(member, "cm") == set(CONFIGMAPS)
    assert copies(member, "Secret") == {*SECRETS, "tls", "via-account"}
    assert (copies(member, "sa"), copies(member, "pvc")) == ({"account"}, {"claim"})

    pulls = [{"name": name} for name in ("next", "late", "excluded", "skipped")]
    host.patch("sa", "account", {"imagePullSecrets": pulls})
    host.create(secret("late"))
    eventually(lambda: copies(member, "Secret"), {*SECRETS, "tls", "next", "late"})
    host.delete("Deployment", "app")
    eventually(lambda: copies(member, "Secret") | copies(member, "cm"), {"tls"})


def owned_secret(host):
    definition = crd("Certificate")
    kind = host.install(definition)
    host.create(secret("tls", **owned_by(host.create(custom(definition, "site")))))
    return definition, kind


def test_a_copy_is_released_when_another_policy_selects_its_owner(config, host, member, namespace):
    definition, kind = owned_secret(host)
    member.install(definition)
    host.create(secret("plain"))
    secrets = policy(namespace, ["Secret"])
    config.start(secrets)
    eventually(lambda: copies(member, "Secret"), {"tls", "plain"})
    before = member.get("Secret", "tls")
    assert "ownerReferences" not in before["metadata"]

    config.edit(secrets, policy(namespace, [kind], "owners"))
    eventually(lambda: copies(member, "Secret") | copies(member, kind), {"plain", "site"})
    after = member.get("Secret", "tls")
    assert (after["metadata"]["uid"], after["data"]) == (before["metadata"]["uid"], before["data"])
    assert marks.SOURCE not in after["metadata"].get("annotations", {})


def test_the_watch_on_an_owners_kind_lasts_as_long_as_it_is_needed(world, host, member, namespace):
    _, kind = owned_secret(host)
    flags = "-n", namespace, "--kinds", "secret,cm"
    run = world.start(*flags, "--watch-timeout", "2")
    eventually(lambda: copies(member, "Secret"), {"tls"})

    def is_watched():
        """Over several renewals of a watch that stays."""
        host.forget_requests()
        eventually(lambda: len(host.reads(verb="watch", resource="secrets")) >= 3)
        assert host.reads(verb="list", resource="certificates") == []
        return bool(host.reads(verb="watch", resource="certificates"))

    world.settle(run)
    assert is_watched()
    host.delete(kind, "site")
    host.delete("Secret", "")
    eventually(lambda: member.list("Secret"), [])
    eventually(is_watched, False)


def test_an_autoscaler_owns_the_replicas_while_it_is_copied(config, host, member, namespace):
    def replicas():
        return member.get("Deployment", "web")["spec"]["replicas"]

    host.create(deployment("web", replicas=2))
    host.create(autoscaler("web", "web"))
    workloads = policy(namespace, ["Deployment"])
    config.start(workloads)
    eventually(replicas, 2)
    config.settle()
    member.forget_requests()
    config.edit(workloads, policy(namespace, ["hpa"], "scalers"))
    eventually(lambda: copies(member, "hpa"), {"web"})
    member.scale("Deployment", "web", 3)
    host.scale("Deployment", "web", 1)
    config.settle()
    assert (replicas(), written(member)) == (3, [("create", "web")])

    host.patch("Deployment", "web", {"metadata": {"labels": {"edited": "yes"}}})
    eventually(lambda: member.get("Deployment", "web")["metadata"]["labels"]["edited"])
    assert replicas() == 3
    host.delete("hpa", "web")
    eventually(replicas, 1)
