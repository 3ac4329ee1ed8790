"""Requests that are refused, or that succeed without our hearing of it."""

import time
from itertools import pairwise

import pytest

from tests.faults import network
from tests.support.objects import configmap
from tests.support.waiting import eventually


def test_a_write_whose_response_is_lost_is_not_made_twice(rig, recovers):
    with rig.during(rig.member, network.lost_responses()) as fault:
        rig.stir()
        recovers(rig)
    assert fault.hits >= 6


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
