"""Requests that are refused, or that succeed without our hearing of it."""

import time
from itertools import pairwise

import pytest

from tests.faults import network
from tests.support.objects import configmap
from tests.support.waiting import eventually

ANSWERS = {
    "429": lambda: network.refusals(429, retry_after=1),
    "500": lambda: network.refusals(500),
    "HTML 502": lambda: network.html_pages(502),
    "HTML 404": lambda: network.html_pages(404),
    "HTML 200": lambda: network.html_pages(200),
}


def test_a_write_whose_response_is_lost_is_not_made_twice(rig, recovers):
    with rig.during(rig.member, network.lost_responses()) as fault:
        rig.stir()
        recovers(rig)
    assert fault.hits >= 6


@pytest.mark.parametrize("answer", ANSWERS)
def test_both_sides_answer_with_errors(rig, recovers, answer):
    with (
        rig.during(rig.host, ANSWERS[answer]()) as on_host,
        rig.during(rig.member, ANSWERS[answer]()) as on_member,
    ):
        rig.stir()
        eventually(lambda: min(on_host.hits, on_member.hits) >= 8)
        rig.oracle.check_history()
    recovers(rig)


def test_a_gateway_s_404_is_no_proof_that_a_source_is_gone(rig, recovers):
    rig.host.create(configmap("doubted"))
    rig.oracle.check()
    page = network.html_pages(404, lambda call: call.url.name == "doubted")
    with rig.during(rig.host, page):
        rig.host.delete("cm", "doubted")
        eventually(lambda: page.hits >= 3 * len(rig.members))
        assert all(member.find("cm", "doubted") for member in rig.members)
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
