"""What the webhook undoes, what it leaves alone, and what it does with bad requests."""

import base64
import http.client
import json
import ssl

import pytest

from syncer.api import marks
from tests.e2e.guard.test_deny import PATCHES, PERMITTED, forged
from tests.support.guards import KINDS, guard_objects, refusal
from tests.support.objects import configmap, deployment
from tests.support.waiting import eventually


def test_a_forbidden_patch_stores_nothing(rewritten):
    member = rewritten.member
    for case, (kind, name, patch) in PATCHES.items():
        before, after = member.get(kind, name), member.patch(kind, name, patch)
        if kind == "deploy":  # Its controller writes the status meanwhile.
            before, after = before["spec"], after["spec"]
        assert after == before, case


def test_a_permitted_patch_is_left_alone(rewritten):
    member = rewritten.member
    for case, (kind, name, patch) in PERMITTED.items():
        assert member.patch(kind, name, patch, dryRun="All") != member.get(kind, name), case


def test_apply_succeeds_with_a_warning_and_starts_no_rollout(rewritten):
    member = rewritten.member
    generation = member.get("deploy", "web")["metadata"]["generation"]
    manifest = json.dumps(deployment("web", image="example.com/app:2"))
    for how in ([], ["--server-side", "--force-conflicts"]):
        done = member.kubectl("apply", "-f", "-", *how, stdin=manifest)
        assert "Warning: your change was discarded: Deployment web" in done.stderr
        assert "policy shop. Make the change on the host." in done.stderr
    assert member.get("deploy", "web")["metadata"]["generation"] == generation


def test_status_and_finalizers_survive_beside_a_discarded_edit(rewritten):
    member = rewritten.member
    patch = {"metadata": {"finalizers": ["example.com/hold"]}, "spec": {"size": 2}}
    widget = member.patch(rewritten.widgets, "widget", patch, dryRun="All")
    assert (widget["metadata"]["finalizers"], widget["spec"]) == (["example.com/hold"], {"size": 1})
    condition = {"type": "Seen", "status": "True", "reason": "Seen", "message": ""}
    conditions = [condition | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]
    patch = {"metadata": {"labels": {marks.OWNER: None}}, "status": {"conditions": conditions}}
    front = member.patch("svc", "web", patch, subresource="status")
    assert front["status"]["conditions"] == conditions
    assert front["metadata"]["labels"][marks.OWNER] == rewritten.owner


def test_what_cannot_be_rewritten_is_refused(rewritten):
    member = rewritten.member
    assert refusal(member.delete, "cm", "menu")
    assert refusal(member.scale, "deploy", "web", 3)
    assert refusal(member.delete, "ns", rewritten.namespace)
    assert refusal(member.create, forged(rewritten, "fake"))


def test_our_own_writes_are_not_rewritten(rewritten):
    rewritten.host.apply(configmap("menu", {"key": "new"}))
    eventually(lambda: rewritten.member.get("cm", "menu")["data"], equals={"key": "new"})


def review(new, old):
    return json.dumps({"request": {"uid": "1", "object": new, "oldObject": old}})


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (review(configmap("a", {"k": "new"}), configmap("a")), {}, 200),
        ("", {}, 400),
        ("{", {}, 400),
        ("[]", {}, 400),
        ("[" * 100_000, {}, 400),
        (review(None, configmap("a")), {}, 400),
        (review(configmap("a"), {"metadata": 3}), {}, 400),
        ("not gzip", {"Content-Encoding": "gzip"}, 400),
        ("", {"Content-Length": str(2**30)}, 413),
    ],
    ids=["good", "empty", "cut", "list", "deep", "no object", "bad types", "encoding", "oversized"],
)
def test_a_bad_request_gets_a_4xx(rewritten, body, headers, status):
    [registered] = guard_objects(rewritten.member, rewritten.owner, KINDS[2:])
    bundle = base64.b64decode(registered["webhooks"][0]["clientConfig"]["caBundle"]).decode()
    trust = ssl.create_default_context(cadata=bundle)
    connection = http.client.HTTPSConnection("127.0.0.1", rewritten.port, context=trust, timeout=60)
    connection.request("POST", "/", body, headers)
    assert connection.getresponse().status == status
    connection.close()
    assert "Traceback" not in rewritten.run.output
