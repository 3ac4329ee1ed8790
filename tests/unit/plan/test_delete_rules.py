from dataclasses import replace

import pytest

from syncer.api import marks
from syncer.api.objects import Key
from syncer.plan.delete_rules import (
    Cause,
    Delete,
    Proposal,
    Release,
    Stake,
    objection_to_delete,
    weigh_delete,
)
from syncer.plan.host_deletion import Cascade, Deletion, read_deletion
from tests.e2e.kinds.samples import claim, job, pod, stateful_set
from tests.support.objects import build, configmap, deployment, secret
from tests.support.planning import Plan, key_of, shop_policy

CLAIM = Key("PersistentVolumeClaim", "shop", "data")
CANCELLED = Deletion(Cascade.BACKGROUND, finished=False)
CLEANED_UP = Deletion(Cascade.BACKGROUND, finished=True)
RECREATE, RELEASE = {"onImmutable": "Recreate"}, {"onRemove": "Release"}
WIDGET = build("example.com/v1", "Widget", "one", spec={})
FAILED = job("a") | {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}
INITIALISING = {"status": {"initContainerStatuses": [{"state": {"running": {}}}]}}
ALLOWED = claim("data") | {
    "metadata": {"name": "data", "annotations": {marks.ALLOW_DELETE: "true"}}
}


def verdict(obj, cause, deletion=None, spec=(), **stake):
    policy = shop_policy([obj["kind"]], **dict(spec))
    recreates = cause in (Cause.DRIFT, Cause.HOST_CHANGE)
    successor = Plan([obj], policy).intent(obj) if recreates else None
    proposal = Proposal(key_of(obj), obj, cause, policy.spec, deletion, successor)
    found = objection_to_delete(proposal) or weigh_delete(proposal, Stake(**stake))
    if isinstance(found, Delete):
        return found.cascade
    return "Release" if isinstance(found, Release) else found.reason


@pytest.mark.parametrize(
    ("obj", "cause", "deletion", "spec", "expected"),
    [
        (secret("a"), Cause.DRIFT, None, {}, "Background"),
        (secret("a"), Cause.HOST_CHANGE, None, {}, "Immutable"),
        (secret("a"), Cause.HOST_CHANGE, CANCELLED, {}, "Background"),
        (secret("a"), Cause.HOST_CHANGE, CANCELLED, RELEASE, "Immutable"),
        (WIDGET, Cause.DRIFT, None, {}, "Immutable"),
        (WIDGET, Cause.DRIFT, None, RECREATE, "Background"),
        (deployment("a"), Cause.HOST_CHANGE, Deletion(Cascade.ORPHAN, False), {}, "Orphan"),
        (claim("data"), Cause.HOST_CHANGE, CANCELLED, RECREATE, "Immutable"),
        (ALLOWED, Cause.HOST_CHANGE, None, RECREATE, "Immutable"),
        (ALLOWED, Cause.HOST_CHANGE, CANCELLED, {}, "Background"),
        (ALLOWED, Cause.SOURCE_GONE, CANCELLED, {}, "Background"),
        (ALLOWED, Cause.SOURCE_GONE, replace(CANCELLED, protected=True), {}, "Release"),
        (job("a"), Cause.DRIFT, None, RECREATE, "StillRunning"),
        (job("a") | {"status": {"active": 1}}, Cause.HOST_CHANGE, None, RECREATE, "Background"),
        (job("a") | {"status": {"ready": 1}}, Cause.HOST_CHANGE, None, RECREATE, "StillRunning"),
        (pod("a"), Cause.HOST_CHANGE, None, RECREATE, "Background"),
        (pod("a") | INITIALISING, Cause.HOST_CHANGE, None, RECREATE, "StillRunning"),
        (job("a"), Cause.HOST_CHANGE, CLEANED_UP, {}, "StillRunning"),
        (job("a"), Cause.HOST_CHANGE, CANCELLED, {}, "Background"),
        (job("a"), Cause.SOURCE_GONE, None, {}, "StillRunning"),
        (job("a"), Cause.UNSELECTED, None, {}, "StillRunning"),
        (job("a"), Cause.COMMAND, CANCELLED, {}, "Background"),
        (job("a"), Cause.SOURCE_GONE, CLEANED_UP, RELEASE, "Release"),
        (job("a", suspend=True), Cause.SOURCE_GONE, None, {}, "Background"),
        (job("a", suspend=True), Cause.SOURCE_GONE, CLEANED_UP, {}, "StillRunning"),
        (job("a", suspend=True), Cause.HOST_CHANGE, CLEANED_UP, {}, "StillRunning"),
        (job("a", suspend=True), Cause.COMMAND, CLEANED_UP, {}, "Background"),
        (pod("a"), Cause.COMMAND, None, {}, "StillRunning"),
        (pod("a", restartPolicy="Always"), Cause.SOURCE_GONE, None, {}, "Background"),
        (FAILED, Cause.SOURCE_GONE, CLEANED_UP, {}, "RunFailed"),
        (FAILED, Cause.SOURCE_GONE, CANCELLED, {}, "Background"),
        (FAILED, Cause.COMMAND, CLEANED_UP, {}, "Background"),
        (claim("data"), Cause.COMMAND, CANCELLED, {}, "Release"),
    ],
)
def test_by_the_copy_itself(obj, cause, deletion, spec, expected):
    assert verdict(obj, cause, deletion, spec) == expected


@pytest.mark.parametrize(
    ("cause", "stake", "expected"),
    [
        (Cause.SOURCE_GONE, {"owned": CLAIM}, "OwnsClaim"),
        (Cause.SOURCE_GONE, {"owned": CLAIM, "lost_on_host": True}, "Background"),
        (Cause.SOURCE_GONE, {"unreadable": "403"}, "ClaimsUnreadable"),
        (Cause.HOST_CHANGE, {"owned": CLAIM}, "Orphan"),
        (Cause.HOST_CHANGE, {"owned": CLAIM, "lost_on_host": True}, "Background"),
        (Cause.COMMAND, {"owned": CLAIM}, "Orphan"),
        (Cause.COMMAND, {"unreadable": "403"}, "Orphan"),
    ],
)
def test_by_what_it_owns(cause, stake, expected):
    assert verdict(WIDGET, cause, CANCELLED, **stake) == expected


@pytest.mark.parametrize("obj", [configmap("a"), deployment("a"), stateful_set("a")])
def test_kinds_that_make_no_claims_go_without_the_right_to_look(obj):
    assert verdict(obj, Cause.SOURCE_GONE, unreadable="403") == "Background"


def test_a_delete_is_what_it_was_when_it_began():
    def sight(version, phase, *finalizers):
        metadata = {"uid": "u", "creationTimestamp": "t", "resourceVersion": version}
        return {"metadata": metadata | {"finalizers": finalizers}, "status": {"phase": phase}}

    first = read_deletion("Pod", sight("1", "Running", "other", "orphan"), None)
    last = read_deletion("Pod", sight("2", "Failed"), first)
    assert (last.cascade, last.finished, last.version) == (Cascade.ORPHAN, False, "1")
