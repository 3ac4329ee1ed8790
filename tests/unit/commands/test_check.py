"""The pure parts of `check`."""

from datetime import UTC, datetime, timedelta

import pytest

from syncer.commands.check import check_clock, check_expiry, check_rights, check_version
from syncer.commands.rbac import TO_IDENTIFY, Needs, Right, User, granting

NOW = datetime(2026, 1, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("version", "result"),
    [("v1.30.0-eks-1", "ok"), ("v1.100.2", "ok"), ("v1.9.3", "failed"), ("", "warning")],
)
def test_versions_are_compared_as_numbers(version, result):
    assert check_version(version).result == result


def test_a_slow_answer_is_not_a_wrong_clock():
    minute = timedelta(minutes=1)
    assert check_clock(NOW + minute, NOW, NOW + minute).result == "ok"
    assert "60 s ahead" in check_clock(NOW + minute, NOW, NOW).message
    assert "60 s behind" in check_clock(NOW - minute, NOW, NOW).message


def test_expiry_warns_before_it_fails():
    ends = {str(days): NOW + timedelta(days=days) for days in (-1, 13, 15)}
    assert [check.result for check in check_expiry(ends, NOW)] == ["failed", "warning", "ok"]


def test_under_a_wildcard_only_the_lack_of_every_kind_fails():
    kinds = [Right("shop", "", plural, "", "list") for plural in ("configmaps", "secrets")]
    needs = Needs(required=set(TO_IDENTIFY), optional=dict.fromkeys(kinds, "less is copied"))
    assert check_rights("me", needs, kinds[:1]).result == "warning"
    assert check_rights("me", needs, kinds).result == "failed"


def test_a_second_grant_does_not_replace_the_first():
    user = User("system:serviceaccount:ci:deployer")
    (first, binding), (second, _) = (
        granting(user, [Right("shop", "", "secrets", "", verb)]) for verb in ("get", "list")
    )
    assert first["metadata"]["name"] != second["metadata"]["name"]
    assert binding["subjects"] == [
        {"kind": "ServiceAccount", "name": "deployer", "namespace": "ci"}
    ]
