"""The pure parts of `diff`, `status` and `check`."""

from datetime import UTC, datetime, timedelta

import pytest

from syncer.api import marks
from syncer.controller.survey import checks
from syncer.controller.survey.needs import IDENTIFY, Needs
from syncer.controller.survey.overview import from_stored
from syncer.controller.survey.rights import Right, User, granting
from syncer.controller.survey.stored import Stored
from syncer.controller.survey.unified import unified

NOW = datetime(2026, 1, 5, tzinfo=UTC)


def content(annotations=(), **fields):
    return {"metadata": {"annotations": dict(annotations)}, **fields}


def hunk(kind, before, after):
    return unified(kind, before, after).split("\n")[1:]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1", 1),
        ("true", True),
        ("a\n", "a"),
        ("a\nb\n", "a\nb"),
        ("", None),
        ("{}", {}),
        ("a ", "a"),
    ],
)
def test_values_that_look_alike_still_differ(old, new):
    assert unified("Widget", content(spec=old), content(spec=new))


def test_a_default_shows_only_where_it_changes():
    old = content(spec={"dnsPolicy": "ClusterFirst", "restartPolicy": "Always"})
    new = content(spec={"dnsPolicy": "None", "restartPolicy": "Always"})
    assert hunk("Pod", old, new) == [" spec:", "-  dnsPolicy: ClusterFirst", "+  dnsPolicy: None"]


def test_a_mark_shows_only_where_it_changes():
    old, new = (content({marks.OWNER: "me", marks.POLICY: name}) for name in "ab")
    assert hunk("ConfigMap", old, new)[2:] == [f"-    {marks.POLICY}: a", f"+    {marks.POLICY}: b"]


@pytest.mark.parametrize(
    "place",
    [
        lambda value: content(data={"key": value}),
        lambda value: content(stringData={"key": value}),
        lambda value: content(data=[value]),
        lambda value: content({"kapp.k14s.io/original": value}),
        lambda value: content({f"{marks.PREFIX}note": value}),
    ],
)
def test_a_secrets_change_shows_and_its_value_does_not(place):
    old, new = place("sesame-1"), place("sesame-2")
    assert "(hidden, new value)" in unified("Secret", old, new)
    for sides in ((old, new), (None, new), (old, None)):
        assert "sesame" not in unified("Secret", *sides)


@pytest.mark.parametrize(
    ("version", "result"),
    [("v1.30.0-eks-1", "ok"), ("v1.100.2", "ok"), ("v1.9.3", "failed"), ("", "warning")],
)
def test_versions_are_compared_as_numbers(version, result):
    assert checks.version(version).result == result


def test_a_slow_answer_is_not_a_wrong_clock():
    minute = timedelta(minutes=1)
    assert checks.clock(NOW + minute, NOW, NOW + minute).result == "ok"
    assert "60 s ahead" in checks.clock(NOW + minute, NOW, NOW).message
    assert "60 s behind" in checks.clock(NOW - minute, NOW, NOW).message


def test_expiry_warns_before_it_fails():
    ends = {str(days): NOW + timedelta(days=days) for days in (-1, 13, 15)}
    assert [check.result for check in checks.expiry(ends, NOW)] == ["failed", "warning", "ok"]


def test_under_a_wildcard_only_the_lack_of_every_kind_fails():
    kinds = [Right("shop", "", plural, "", "list") for plural in ("configmaps", "secrets")]
    needs = Needs(required=set(IDENTIFY), optional=dict.fromkeys(kinds, "less is copied"))
    assert checks.rights("me", needs, kinds[:1]).result == "warning"
    assert checks.rights("me", needs, kinds).result == "failed"


def test_a_second_grant_does_not_replace_the_first():
    user = User("system:serviceaccount:ci:deployer")
    (first, binding), (second, _) = (
        granting(user, [Right("shop", "", "secrets", "", verb)]) for verb in ("get", "list")
    )
    assert first["metadata"]["name"] != second["metadata"]["name"]
    assert binding["subjects"] == [
        {"kind": "ServiceAccount", "name": "deployer", "namespace": "ci"}
    ]


def reported(name, generation=1, **status):
    metadata = {"name": name, "generation": generation}
    return {"metadata": metadata, "status": {"observedGeneration": 1, **status}}


def test_members_beyond_a_policys_worst_come_from_their_own_status():
    shares = [{"name": "shop", "synced": 2}, {"name": "deleted", "synced": 9}]
    members = [reported(name, policies=shares) for name in ("edge", "west")]
    policy = reported("shop", members=[{"name": "edge", "synced": 1, "contested": 1}])
    rows = from_stored(Stored([policy], members, True, "system")).rows
    assert [(row.member, row.states) for row in rows] == [
        ("edge", {"Synced": 1, "Contested": 1}),
        ("west", {"Synced": 2}),
    ]


@pytest.mark.parametrize(
    ("generation", "running", "reasons"),
    [(1, True, []), (2, True, ["NotObserved"]), (1, False, ["ControllerStopped"])],
)
def test_an_old_status_is_not_ready(generation, running, reasons):
    policy = reported("shop", generation, members=[{"name": "edge", "synced": 1}])
    overview = from_stored(Stored([policy], [], running, "system"))
    assert [problem.reason for problem in overview.problems] == reasons
    assert overview.ready == (not reasons)
