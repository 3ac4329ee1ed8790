"""What a fresh process makes of the copies that it finds."""

import re
import shlex

from syncer.api import marks
from tests.support.objects import configmap, crd, custom, policy, secret, service


def names(member, kind):
    return {each["metadata"]["name"] for each in member.list(kind, labels=marks.OWNER)}


def test_a_restart_works_holds_out_again_and_names_the_way_through(world, host, member, cli):
    for number in range(6):
        host.create(configmap(f"cm-{number}", labels={"app": "shop"}))
    host.create(configmap("kept"))
    flags = "-n", world.namespace, "--kinds", "cm"
    world.once(*flags)
    host.delete("cm", "", labelSelector="app=shop")

    held = world.once(*flags, expect=1).stdout
    assert "Held (UnseenRemoval): not removed: 6 of the policy's 7 copies" in held
    assert member.writes(verb="delete") == []

    program, *arguments = shlex.split(re.search("`(.+?)`", held)[1])
    assert (program, arguments[0]) == ("syncer", "prune")
    cli(*arguments, "--yes")
    assert names(member, "cm") == {"kept"}


def test_the_sweep_removes_only_what_our_marks_and_policies_prove(world, host, member, namespace):
    definition = crd("Service")
    functions = member.install(definition)
    host.install(definition)
    for obj in (configmap("kept"), secret("last"), service("other"), custom(definition, "web")):
        host.create(obj)
    host.create(configmap("orphan", labels={"policy": "retired"}))
    ours = policy(namespace, ["cm", "secret", "svc", functions], exclude=[{"names": ["orphan"]}])
    retired = policy(namespace, name="retired")
    retired["spec"]["resources"][0]["names"] = ["orphan"]
    world.once("--config", world.config(ours, retired))

    # A child of the same kind name in another group, which inherits every mark.
    parent = member.get(functions, "web")["metadata"]
    member.create(service("web", labels=parent["labels"], annotations=parent["annotations"]))
    # The marks of a copy, but another owner's.
    marked = member.get("cm", "kept")["metadata"]["annotations"]
    theirs = marked | {marks.OWNER: "them", marks.SOURCE: f"ConfigMap/{namespace}/theirs"}
    member.create(configmap("theirs", labels={marks.OWNER: "them"}, annotations=theirs))
    member.create(configmap("label-only", labels={marks.OWNER: world.owner}))
    host.delete("secret", "last")
    host.delete("cm", "orphan")
    member.forget_requests()
    host.forget_requests()

    # No policy names Secrets any more, and the host has none: only the sweep can find the copy.
    ours["spec"]["resources"][0]["kinds"].remove("secret")
    world.once("--config", world.config(ours))

    [delete] = member.writes()
    assert (delete.verb, delete.resource, delete.name) == ("delete", "secrets", "last")
    [confirmation] = host.reads(verb="get", resource="secrets", name="last")
    assert confirmation.code == 404 and confirmation.received < delete.received
    assert names(member, "cm") == {"kept", "orphan", "theirs", "label-only"}
    assert names(member, "svc") == {"web", "other"}
