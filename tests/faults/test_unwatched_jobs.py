"""A Job that is left to finish loses our label, so the watch will not show it finishing."""

import pytest

from tests.faults import sources
from tests.faults.content import PREFIX
from tests.support.waiting import eventually


@pytest.mark.parametrize("made_again", [False, True])
def test_it_still_goes_once_it_has_finished(world, host, member, namespace, made_again):
    host.create(sources.job("migrate"))
    run = world.start("-n", namespace, "--kinds", "cm,job")
    run.wait_copies(Synced=1)
    uid = member.get("job", "migrate")["metadata"]["uid"]
    sources.finish(host, host.get("job", "migrate"))
    host.delete("job", "migrate", propagationPolicy="Background")
    if made_again:
        host.create(sources.job("migrate"))
    eventually(lambda: member.reads(verb="get", name="migrate"))
    world.settle(run)

    member.patch("job", "migrate", {"metadata": {"labels": {f"{PREFIX}owner": None}}})
    world.settle(run)
    sources.finish(member, member.get("job", "migrate"))

    eventually(lambda: uid not in [job["metadata"]["uid"] for job in member.list("job")])
