"""A proxy on the way answers with a page of its own."""

import pytest

from tests.faults import network
from tests.support.objects import configmap
from tests.support.waiting import eventually


def test_a_gateway_s_404_is_no_proof_that_a_source_is_gone(rig, recovers):
    rig.host.create(configmap("doubted"))
    rig.oracle.check()
    page = network.html_pages(404, lambda call: call.url.name == "doubted")
    with rig.during(rig.host, page):
        rig.host.delete("cm", "doubted")
        eventually(lambda: page.hits >= 3 * len(rig.members))
        assert all(member.find("cm", "doubted") for member in rig.members)
    recovers(rig)


@pytest.mark.parametrize("code", [502, 404, 200])
def test_both_sides_answer_with_html(rig, recovers, code):
    rig.stir_under(lambda: network.html_pages(code), hits=6)
    recovers(rig)
