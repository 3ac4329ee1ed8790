"""The oracle can fail: for each promise, an engine that breaks it is caught for that reason."""

from contextlib import contextmanager

import pytest

from tests.faults import network
from tests.faults.mutants import mutant, wrong_step
from tests.faults.oracle import Promise, Violation
from tests.faults.rig import open_rig
from tests.support.objects import configmap
from tests.support.waiting import eventually

CLAIMS_EVERYTHING = """
    def claim(*arguments, **options):
        return Claim.OURS
"""
REPLACES_BY_DELETING = """
    async def replace(self, body, **options):
        metadata = body["metadata"]
        await self.delete(metadata.pop("uid"), metadata.pop("resourceVersion"))
        return await self.create(body)

    Writer.replace = replace
"""
WAITS_FOR_EVERY_MEMBER = """
    def offer(self, *arguments, sound=Member.offer, **options):
        if not any(member.link.error for member in self._fleet.members.values()):
            sound(self, *arguments, **options)

    Member.offer = offer
"""


@pytest.fixture
def rig(world):
    with open_rig(world, members=world.members, kinds=["configmaps"]) as rig:
        rig.host.create(configmap("menu"))
        yield rig


def start(rig, environment):
    rig.start(env=environment)
    rig.oracle.await_equality()


def let_it_work(rig):
    """A new source gets through after the change, so a short patience is no excuse."""
    rig.host.create(configmap("later"))
    eventually(lambda: all(member.find("cm", "later") for member in rig.members))
    rig.oracle.patience = 3


@contextmanager
def caught(promise, evidence):
    with pytest.raises(Violation, match=evidence) as raised:
        yield
    assert raised.value.promise is promise


def test_an_engine_that_skips_updates(rig, tmp_path):
    start(rig, wrong_step(tmp_path, "UPDATE", "UNCHANGED"))
    rig.host.patch("cm", "menu", {"data": {"key": "newer"}})
    let_it_work(rig)
    with caught(Promise.CONVERGES, "configmaps/menu is"):
        rig.oracle.check()


def test_an_engine_that_accepts_drift(rig, tmp_path):
    start(rig, wrong_step(tmp_path, "REPAIR", "UNCHANGED"))
    rig.member.patch("cm", "menu", {"data": {"key": "drift"}})
    let_it_work(rig)
    with caught(Promise.MEMBERS_CANNOT_WIN, "configmaps/menu is"):
        rig.oracle.check()


def test_an_engine_that_answers_its_own_echo(rig, tmp_path):
    start(rig, wrong_step(tmp_path, "ECHO", "UPDATE"))
    with caught(Promise.NO_ECHO, "writes for"):
        rig.oracle.check()


def test_an_engine_that_takes_what_is_not_its_own(rig, tmp_path):
    rig.add_bystanders()
    start(rig, mutant(tmp_path, "plan/decision.py", CLAIMS_EVERYTHING))
    with caught(Promise.NO_SURPRISE_DELETE, "contested"):
        eventually(rig.oracle.check_history)


def test_an_engine_that_deletes_in_order_to_update(rig, tmp_path):
    start(rig, mutant(tmp_path, "sync/writer.py", REPLACES_BY_DELETING))
    rig.host.patch("cm", "menu", {"data": {"key": "newer"}})
    with caught(Promise.NO_SURPRISE_DELETE, "its source stands"):
        rig.oracle.check()


def test_an_engine_that_waits_for_a_dead_member(rig, tmp_path):
    start(rig, mutant(tmp_path, "sync/member.py", WAITS_FOR_EVERY_MEMBER))
    rig.oracle.check_unaffected(rig.members[1:])
    with rig.during(rig.member, network.down()):
        rig.wait_link(rig.member, up=False)
        rig.oracle.patience = 3
        with caught(Promise.NO_SHARED_FATE, rig.members[1].name):
            rig.oracle.check_unaffected(rig.members[1:])
