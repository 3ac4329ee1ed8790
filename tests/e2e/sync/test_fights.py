"""Against a rival that never gives up, we back off and say how to settle it."""

import threading
from contextlib import contextmanager
from itertools import pairwise

from tests.support.objects import deployment, policy
from tests.support.waiting import eventually


@contextmanager
def autoscaling_operator(member, replicas):
    stop = threading.Event()

    def insist():
        while not stop.wait(0.02):
            if member.get("deploy", "worker")["spec"]["replicas"] != replicas:
                scale = {"spec": {"replicas": replicas}}
                member.patch("deploy", "worker", scale, None, "scale", fieldManager="autoscaler")

    thread = threading.Thread(target=insist)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_fight_backs_off_and_keep_on_member_ends_it(world, host, member):
    kinds = ["Deployment", "ConfigMap"]
    host.create(deployment("worker", replicas=0))
    run = world.start("--config", world.config(policy(world.namespace, kinds)))
    run.wait_copies(Synced=1)

    with autoscaling_operator(member, replicas=5):
        message = run.wait_log(state="Contested")["event"]
        assert "autoscaler keeps changing /spec/replicas" in message
        assert 'keepOnMember entry for this object with paths: ["/spec/replicas"]' in message
        eventually(lambda: len(member.writes(verb="update", code=200)) >= 10)
        repairs = [write.received for write in member.writes(verb="update", code=200)]
        pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(repairs)]
        assert all(pause >= 0.1 * 2**step for step, pause in enumerate(pauses[4:9]))

        # A host change still gets through.
        host.patch("deploy", "worker", {"metadata": {"labels": {"new": "yes"}}})
        run.wait_log(event="updated", why="host change")

        keep = [{"resources": [{"kinds": ["Deployment"]}], "paths": ["/spec/replicas"]}]
        world.config(policy(world.namespace, kinds, keepOnMember=keep))
        run.wait_copies(Synced=1, Contested=0)
        eventually(lambda: member.get("deploy", "worker")["spec"]["replicas"], equals=5)
        member.forget_requests()
        world.settle(run)
        assert member.writes() == []
