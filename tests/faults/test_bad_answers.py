"""Requests that are refused, or that succeed without our hearing of it."""

import time
from itertools import pairwise

import pytest

from tests.faults import network, sources
from tests.faults.rig import open_rig
from tests.support.objects import configmap, service
from tests.support.waiting import eventually


def test_a_write_whose_response_is_lost_is_not_made_twice(rig, recovers):
    with rig.during(rig.member, network.lost_responses()) as fault:
        rig.stir()
        recovers(rig)
    assert fault.hits >= 6


def test_a_lost_update_of_an_admitted_copy_is_not_made_twice(world, host, member, webhooks):
    with open_rig(world, kinds=["configmaps", "services"]) as rig:
        webhooks.mutating(member, sources.admit, ["services"], ["CREATE"])
        rig.oracle.admits(member, sources.admit)
        host.create(service("web", "LoadBalancer"))
        run = rig.start()
        run.wait_copies(Synced=1)
        with rig.during(member, network.lost_responses(times=1)) as fault:
            host.patch("svc", "web", sources.edit("services", 1))
            eventually(lambda: fault.hits)
        run.wait_copies(Synced=1)
        rig.oracle.check()


@pytest.mark.parametrize("code", [429, 500])
def test_both_sides_answer_with_status(rig, recovers, code):
    rig.stir_under(lambda: network.refusals(code, retry_after=1 if code == 429 else None), hits=6)
    recovers(rig)


def test_retry_after_is_honoured(rig, recovers):
    asked = []

    def is_the_create(call):
        if found := b'"throttled"' in call.body:
            asked.append(time.monotonic())
        return found

    with rig.during(rig.member, network.refusals(429, is_the_create, retry_after=2, times=3)):
        rig.host.create(configmap("throttled"))
        eventually(lambda: len(asked) == 3)
    # Load can only make the gaps longer.
    assert min(later - earlier for earlier, later in pairwise(asked)) >= 2
    recovers(rig)
