"""`syncer prune` removes what it showed, and nothing else."""

import json
import re
import shlex
import signal

from syncer.api import marks
from syncer.sandbox.serving import free_port
from tests.support.objects import build, configmap, deployment, policy, secret
from tests.support.waiting import eventually

CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def names(site, kind="cm"):
    return {obj["metadata"]["name"] for obj in site.list(kind, labels=marks.OWNER)}


def test_the_command_in_a_holds_reason_carries_it_out_under_a_guard(
    world, host, member, namespace, cli
):
    sources = [
        configmap("menu"),
        secret("password", {"word": "open-sesame"}),
        deployment("web", replicas=0),
        build("v1", "PersistentVolumeClaim", "data", spec=CLAIM),
    ]
    for source in [*sources, configmap("stays")]:
        host.create(source)
    selection = "-n", namespace, "--kinds", "cm,secret,deploy,pvc"
    run = world.start(*selection, "--delete-limit", "1", "--guard", "Deny")
    run.wait_copies(Synced=5)
    dry_delete = "delete", "cm", "menu", "--dry-run=server"
    eventually(lambda: member.kubectl(*dry_delete, check=False).returncode)
    for source in sources:
        host.delete(source["kind"], source["metadata"]["name"])
    run.wait_copies(Synced=1, Held=4)
    reason = run.logs(state="Held")[0]
    _, *command = shlex.split(re.search(r"`(syncer prune .*?)`", json.dumps(reason))[1])

    member.forget_requests()
    pruned = cli(*command, "--yes")

    writes = [(w.verb, w.name) for w in member.writes(code=200) if w.namespace]
    assert writes[:2] == [("delete", "web"), ("update", "data")]
    assert sorted(writes[2:]) == [("delete", "menu"), ("delete", "password")]
    assert "Deleted 3 copies and released 1 copy." in pruned.stdout
    assert "open-sesame" not in pruned.output
    assert names(member) == {"stays"}
    assert marks.OWNER not in member.get("pvc", "data")["metadata"].get("labels", {})
    run.wait_copies(Synced=1, Held=0)


def test_what_changes_during_the_question_is_not_removed(
    world, host, member, namespace, on_terminal
):
    doomed = ["gone", "back", "replaced"]
    for name in [*doomed, "later"]:
        host.create(configmap(name))
    selection = "-n", namespace, "--kinds", "cm"
    world.once(*selection)
    for name in doomed:
        host.delete("cm", name)
    everything = names(member)

    for stop, code in (("n", 1), (signal.SIGINT, 130)):
        asking = on_terminal("prune", *world.flags(), *selection)
        asking.wait_for("Delete 3 copies? [y/N]")
        if stop == "n":
            asking.answer(stop, expect=code)
        else:
            asking.popen.send_signal(stop)
            asking.wait(code)
        assert names(member) == everything

    asking = on_terminal("prune", *world.flags(), *selection)
    asking.wait_for("[y/N]")
    host.create(configmap("back"))
    host.delete("cm", "later")
    old = member.get("cm", "replaced")["metadata"]
    member.delete("cm", "replaced")
    member.create(configmap("replaced", labels=old["labels"], annotations=old["annotations"]))
    screen = asking.answer("y", expect=1)

    assert names(member) == {"back", "replaced", "later"}
    assert "Deleted 1 copy; 2 left in place." in screen


def test_another_policys_copies_go_only_by_name_and_a_dead_member_is_reported(
    world, host, member, namespace
):
    host.create(configmap("menu"))
    host.create(secret("password"))
    current = policy(namespace, name="current")
    world.once("--config", world.config(current, policy(namespace, ["Secret"], name="former")))
    config = "--config", world.config(current)
    host.delete("cm", "menu")

    assert "--yes" in world.command("prune", *config, expect=2).stderr
    member.forget_requests()
    shown = json.loads(world.command("prune", *config, "--dry-run", "-o", "json").stdout)
    assert member.writes() == []
    assert {(c["name"], c["policy"], c["action"]) for c in shown["copies"]} == {
        ("menu", "current", "Delete"),
        ("password", "former", "Keep"),
    }

    dead = world.folder / "dead.yaml"
    address = f"https://127.0.0.1:{free_port()}"
    dead.write_text(member.syncer_kubeconfig.read_text().replace(member.cluster.url, address))
    done = world.command("prune", *config, "--member-kubeconfig", f"dead={dead}", "--yes", expect=1)
    assert "Error: dead:" in done.stderr and "--policy former" in done.stdout
    assert (names(member), names(member, "secret")) == (set(), {"password"})

    world.command("prune", *config, "--policy", "former", "--yes")
    assert names(member, "secret") == set()
