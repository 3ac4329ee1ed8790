"""Each state and reason has a row in the manual, and each reason is one that we give."""

import re

from syncer.api.states import Reason, State
from tests.support.process import ROOT

REASONS = set(Reason) - {Reason.NONE}


def test_every_state_and_reason_has_a_row():
    assert {"NotOurs", "WaitingForHost", "QuotaExceeded", "MemberIsHost"} <= REASONS
    lines = (ROOT / "docs/guide/troubleshooting.md").read_text().splitlines()
    first_cells = " ".join(line.split("|")[1] for line in lines if line.startswith("|"))
    assert sorted({*REASONS, *State} - set(re.findall(r"`(\w+)`", first_cells))) == []


def test_every_reason_is_given_somewhere():
    source = " ".join(path.read_text() for path in (ROOT / "syncer").rglob("*.py"))
    assert {reason.name for reason in REASONS} <= set(re.findall(r"Reason\.(\w+)", source))


def test_a_later_releases_reason_is_passed_on_as_it_is():
    assert f"{Reason('NotInventedYet')}" == "NotInventedYet"
    assert "NotInventedYet" not in set(Reason)
