"""Other tests trust these instruments, so each is shown to measure what it says."""

import pytest

from syncer.sandbox.user import RequestError, SandboxUser
from tests.support.objects import build, configmap, crd, custom, deployment
from tests.support.waiting import eventually


def test_the_audit_view_holds_only_the_syncers_own_requests(host):
    syncer = SandboxUser(host.cluster, host.syncer_kubeconfig, host.namespace)
    host.create(configmap("by-someone-else"))
    syncer.create(configmap("tried"), dryRun="All")
    syncer.create(configmap("made"))
    syncer.get("cm", "made")
    with pytest.raises(RequestError):
        syncer.create(configmap("made"))

    assert [(w.verb, w.name, w.code) for w in host.writes()] == [
        ("create", "made", 201),
        ("create", "made", 409),
    ]
    assert [write.name for write in host.writes(dry_run=True)] == ["tried"]
    assert [read.name for read in host.reads(resource="configmaps")] == ["made"]
    host.forget_requests()
    assert host.requests() == []


def test_controllers_run_and_kubectl_works(host):
    host.create(deployment("web"))
    host.scale("deploy", "web", 2)
    eventually(lambda: len(host.list("Pod")), equals=2)
    assert host.kubectl("get", "deploy", "-o", "name").stdout == "deployment.apps/web\n"


def test_custom_kinds_work_as_soon_as_they_are_installed(host):
    definition = crd()
    kind = host.install(definition)
    host.create(custom(definition, "one"))
    host.edit(kind, "one", lambda widget: widget["spec"].update(size=2))
    widget = host.set_status(kind, "one", {"ready": True})
    assert (widget["spec"], widget["status"]) == ({"size": 2}, {"ready": True})
    host.delete(kind, "one")
    assert host.find(kind, "one") is None


def test_tokens_and_certificates_carry_their_identity(host, namespace):
    host.create(build("v1", "ServiceAccount", "robot"))
    kubeconfigs = {
        f"system:serviceaccount:{namespace}:robot": host.kubeconfig_with(token=host.token("robot")),
        "token-admin": host.kubeconfig_with(token=host.cluster.admin_token),
        "ann": host.kubeconfig_for("ann", ["team"]),
    }
    for name, kubeconfig in kubeconfigs.items():
        user = SandboxUser(host.cluster, kubeconfig)
        review = user.request("POST", user.path("SelfSubjectReview"), {})
        assert review["status"]["userInfo"]["username"] == name


def test_a_restricted_syncer_has_only_what_is_granted(host, namespace):
    host.restrict_syncer()
    host.grant(["list"], ["secrets"], namespace=namespace)
    syncer = SandboxUser(host.cluster, host.syncer_kubeconfig, namespace)
    assert syncer.list("Secret") == []
    with pytest.raises(RequestError, match="403"):
        syncer.list("ConfigMap")


def test_webhooks_are_in_effect_on_return_and_until_removed(member, webhooks):
    webhooks.mutating(member, lambda obj: obj["data"].update(stamp="yes"))
    gate = webhooks.validating(member, lambda obj: "no tea" if "tea" in obj["data"] else None)
    assert member.create(configmap("plain", {"a": "b"}))["data"] == {"a": "b", "stamp": "yes"}
    with pytest.raises(RequestError, match="no tea"):
        member.create(configmap("menu", {"tea": "2"}))
    gate.remove()
    assert member.create(configmap("menu", {"tea": "2"}))["data"]["tea"] == "2"


def test_eventually_says_what_it_waited_for_and_saw():
    with pytest.raises(AssertionError, match=r"(?s)lambda: 41.*wanted: 42.*last seen: 41"):
        eventually(lambda: 41, equals=42, timeout=0)
