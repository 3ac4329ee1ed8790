"""A member that is down, is not what it seems, refuses one kind, or races with a delete."""

import asyncio
import threading
from urllib.parse import urlsplit

import pytest

from syncer.api import marks
from tests.support.objects import build, configmap, member_cluster, policy, secret, unique
from tests.support.proxy import Relay
from tests.support.waiting import eventually

WEBHOOKS = "ValidatingWebhookConfiguration"


@pytest.fixture
def relay():
    """In a thread of its own. It hangs up on everyone until `target` is set."""
    loop, relay = asyncio.new_event_loop(), Relay()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def cut():
        relay.target = None
        asyncio.run_coroutine_threadsafe(relay.drop_connections(), loop).result()

    relay.cut = cut
    asyncio.run_coroutine_threadsafe(relay.__aenter__(), loop).result()
    yield relay
    asyncio.run_coroutine_threadsafe(relay.stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def named(name, site, relay=None):
    resource = member_cluster(site)
    resource["metadata"]["name"] = name
    if relay:
        path = site.kubeconfig_for(site.syncer_user)
        path.write_text(
            path.read_text().replace(site.cluster.url, f"https://127.0.0.1:{relay.port}")
        )
        resource["spec"]["kubeconfig"]["path"] = str(path)
    return resource


def test_deletes_made_while_a_member_is_down_are_judged_together(world, host, members, relay):
    near, far = members
    for name in ("a", "b"):
        host.create(configmap(name))
    relay.target = far.cluster.port
    shop = policy(world.namespace, deleteLimit=1)
    config = world.config(shop, named("near", near), named("far", far, relay))
    run = world.start("--config", config, members=[])
    run.wait_copies(Synced=4)

    relay.cut()
    eventually(lambda: run.metric("syncer_member_up", member="far"), equals=0)
    host.delete("cm", "a")
    eventually(lambda: near.find("cm", "a"), equals=None)
    host.delete("cm", "b")
    relay.target = far.cluster.port

    run.wait_copies(member="far", Held=2)
    run.stop()
    assert far.writes(verb="delete") == []


def test_the_host_or_a_member_under_a_second_name_is_refused(world, host, member, relay):
    source = host.create(configmap("menu"))
    shop = policy(world.namespace, members={"names": ["east", "mirror"]}, onConflict="Adopt")
    fleet = named("east", member), named("west", member, relay), named("mirror", host)
    run = world.start("--config", world.config(shop, *fleet), members=[])
    run.wait_copies(member="east", Synced=1)
    uid = member.get("cm", "menu")["metadata"]["uid"]
    run.wait_log("the host itself", member="mirror", reason="MemberIsHost")
    run.wait_log(member="west", reason="Unreachable")

    relay.target = member.cluster.port
    run.wait_log("same cluster as member east", member="west", reason="DuplicateMember")
    world.settle(run)
    world.config(*fleet)
    run.wait_log("reloaded the config")
    run.stop()

    assert member.get("cm", "menu")["metadata"]["uid"] == uid
    assert [write.resource for write in member.writes()] == ["namespaces", "configmaps"]
    assert host.get("cm", "menu") == source
    assert host.writes() == []


def test_a_copied_webhook_with_no_backend_delays_only_its_kind(scene, webhooks, relay):
    host, member, name = scene.host, scene.member, unique("checks")
    backend = webhooks.validating(member, lambda obj: None)
    [hook] = member.get(WEBHOOKS, backend.name)["webhooks"]
    backend.remove()
    backend_port = urlsplit(hook["clientConfig"]["url"]).port
    hook["clientConfig"]["url"] = f"https://127.0.0.1:{relay.port}/"
    # It fails closed only on the member, so that the host can still take ConfigMaps.
    hooks = [hook | {"failurePolicy": "Ignore"}]
    host.create(build("admissionregistration.k8s.io/v1", WEBHOOKS, name, webhooks=hooks))
    closed = {"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Fail"}
    scene.select(
        resources=[
            {"kinds": [WEBHOOKS], "names": [name]},
            {"kinds": ["cm", "secret"], "namespaces": [scene.name]},
        ],
        overrides=[{"resources": [{"kinds": [WEBHOOKS]}], "jsonPatch": [closed]}],
        onImmutable="Recreate",
    )
    scene.wait(Synced=1)
    probe = "create", "configmap", "probe", "--dry-run=server"
    eventually(lambda: member.kubectl(*probe, check=False).returncode)

    host.create(configmap("menu"))
    host.create(secret("token"))
    scene.wait(Synced=2, Failed=1)
    assert hook["name"] in str(scene.warning("WebhookUnavailable"))
    eventually(lambda: len(member.writes(name="menu")) >= 3)

    relay.target = backend_port
    scene.wait(Synced=3)
    assert marks.OWNER in member.get("cm", "menu")["metadata"]["labels"]
    assert len(member.writes(name="menu")) < 12
    assert scene.deletes() == []


def test_a_copy_that_the_member_takes_over_during_its_delete_survives(scene, webhooks):
    member = scene.member
    scene.host.create(configmap("menu"))
    scene.select()
    scene.wait(Synced=1)

    def take_over(obj):
        # Admission runs after our last look at the copy, and before the delete is stored.
        member.patch("cm", "menu", {"metadata": {"labels": None, "annotations": None}})

    hook = webhooks.validating(member, take_over, operations=["DELETE"])
    scene.host.delete("cm", "menu")
    scene.wait()
    eventually(lambda: [write.code for write in scene.deletes()], equals=[409])
    left = member.get("cm", "menu")["metadata"]
    assert hook.requests[0]["options"]["preconditions"]["uid"] == left["uid"]
    hook.remove()
