"""`syncer release` takes off the marks and the guard of what was chosen, and no more."""

import json

from syncer.api import marks
from syncer.sandbox.serving import free_port
from tests.support.objects import configmap, policy, secret


def is_marked(site, kind, name):
    metadata = site.get(kind, name)["metadata"]
    keys = {**metadata.get("labels", {}), **metadata.get("annotations", {})}
    return any(key.startswith(marks.PREFIX) for key in keys)


def may_edit(site, kind, name):
    edit = "label", kind, name, "edited=yes", "--dry-run=server"
    return site.kubectl(*edit, check=False).returncode == 0


def test_a_policy_then_a_member_then_all(world, host, members, namespace, on_terminal):
    first, second = members
    host.create(configmap("menu", {"tea": "2"}))
    host.create(configmap("hours", labels={"part": "one"}))
    host.create(secret("password", {"word": "open-sesame"}))
    config = world.config(
        policy(namespace, name="maps", guard="Deny"),
        policy(namespace, ["Secret"], name="secrets", guard="Deny"),
    )
    world.once("--config", config, members=members)
    before = first.get("cm", "menu")
    assert not may_edit(first, "cm", "menu")

    def release(*arguments, **options):
        return world.command("release", *arguments, members=members, **options)

    first.forget_requests()
    shown = release("--all", "--config", config, "--dry-run", "-o", "json")
    data = json.loads(shown.stdout)
    assert (len(data["copies"]), len(data["guards"]), first.writes()) == (6, 4, [])
    assert "runs policy maps would claim" in shown.stderr

    narrowed = release("--policy", "maps", "-l", "part=one", "--yes")
    assert "stays on" in narrowed.stderr and "would claim" not in narrowed.stderr
    assert not is_marked(first, "cm", "hours") and not may_edit(first, "cm", "menu")

    asking = on_terminal("release", *world.flags(members=members), "--policy", "maps")
    asking.wait_for("Release 2 copies and lift 2 guards? [y/N]")
    asking.answer("y")
    after = first.get("cm", "menu")
    assert (after["metadata"]["uid"], after["data"]) == (before["metadata"]["uid"], before["data"])
    assert not is_marked(first, "cm", "menu") and may_edit(first, "cm", "menu")
    assert is_marked(first, "secret", "password") and not may_edit(first, "secret", "password")

    by_member = release("--member", first.name, "--yes")
    assert "open-sesame" not in by_member.output
    assert [is_marked(site, "secret", "password") for site in members] == [False, True]

    dead = world.folder / "dead.yaml"
    address = f"https://127.0.0.1:{free_port()}"
    dead.write_text(first.syncer_kubeconfig.read_text().replace(first.cluster.url, address))
    done = release("--all", "--member-kubeconfig", f"dead={dead}", "--yes", "-o", "json", expect=1)
    assert [problem["cluster"] for problem in json.loads(done.stdout)["problems"]] == ["dead"]
    assert not is_marked(second, "secret", "password")
    assert second.list("ValidatingAdmissionPolicy", labels=f"{marks.GUARD}={world.owner}") == []


def test_it_needs_a_choice_and_consent(cli):
    assert "either --all" in cli("release", "--yes", expect=2).stderr
    assert "no terminal" in cli("release", "--all", expect=2).stderr
