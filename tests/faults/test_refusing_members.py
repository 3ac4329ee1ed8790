"""A member that answers, and will not take some of the copies."""

import threading

from tests.faults.rig import open_rig
from tests.support.objects import build, configmap, secret
from tests.support.waiting import eventually

HOLD = {"finalizers": ["example.com/hold"]}


def test_a_webhook_fails(world, webhooks, recovers):
    broken = threading.Event()

    def answer(obj):
        if broken.is_set():
            raise ConnectionResetError

    webhooks.validating(world.member, answer)
    with open_rig(world, members=world.members, proxied=False) as rig:
        run = rig.start()
        rig.prepare()
        broken.set()
        rig.stir(member=False)
        run.wait_log(reason="WebhookUnavailable")
        rig.oracle.check_unaffected(rig.members[1:])
        rig.oracle.check_unaffected(rig.members, ["secrets"])
        assert run.metric("syncer_copies", member=rig.member.name, state="Failed")
        broken.clear()
        recovers(rig)


def test_a_quota_is_full(world, member, recovers):
    member.ensure_namespace()
    member.create(build("v1", "ResourceQuota", "few", spec={"hard": {"secrets": "1"}}))
    eventually(lambda: member.get("quota", "few")["status"]["used"])
    with open_rig(world, proxied=False) as rig:
        for number in range(20):
            rig.host.create(secret(f"secret-{number}"))
        run = rig.start()
        run.wait_copies(Failed=19)
        run.wait_log(reason="QuotaExceeded")
        rig.oracle.check_unaffected(rig.members, ["configmaps"])
        assert len(rig.complaints()) <= 6
        member.delete("quota", "few")
        recovers(rig)


def test_the_namespace_is_terminating(world, member, recovers):
    with open_rig(world, proxied=False) as rig:
        for number in range(10):
            rig.host.create(configmap(f"copy-{number}"))
        run = rig.start()
        rig.oracle.check()
        member.create(build("v1", "ServiceAccount", "slow", HOLD))
        member.forget_requests()
        member.delete("Namespace", world.namespace)
        eventually(lambda: member.list("cm"), equals=[])
        run.wait_copies(Pending=11)
        assert len(member.writes()) <= 11, "at most one refused create for each copy"
        rig.oracle.storage_replaced([member])
        member.patch("sa", "slow", {"metadata": {"finalizers": None}})
        recovers(rig)
        assert not run.logs(state="Contested")
