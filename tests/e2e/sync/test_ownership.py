"""We change our own copies and nothing else, also after time spent stopped."""

from syncer.api import marks
from tests.support.objects import configmap, secret
from tests.support.waiting import eventually


def test_a_source_deleted_while_we_were_stopped_is_pruned(world, host, member):
    flags = "-n", world.namespace, "--kinds", "cm,secret"
    for source in (configmap("stays"), configmap("goes"), secret("last-of-its-kind")):
        host.create(source)
    world.once(*flags)
    own = member.create(configmap("members-own"))
    host.delete("cm", "goes")
    host.delete("secret", "last-of-its-kind")
    member.forget_requests()

    run = world.once(*flags)

    assert sorted((w.verb, w.name) for w in member.writes()) == [
        ("delete", "goes"),
        ("delete", "last-of-its-kind"),
    ]
    assert len(run.logs(event="deleted", why="prune")) == 2
    assert member.get("cm", "members-own") == own


def test_the_members_own_object_is_a_conflict_until_it_goes(world, host, member):
    member.ensure_namespace()
    own = member.create(secret("token", {"password": "theirs"}))
    gone = member.create(configmap("namesake"))
    for source in (secret("token"), configmap("namesake")):
        host.create(source)
    run = world.start("-n", world.namespace, "--kinds", "cm,secret")
    run.wait_copies(Conflict=2)
    assert member.get("secret", "token") == own

    host.delete("cm", "namesake")
    run.wait_copies(Conflict=1)
    # Our watch selects on our label, so it cannot see this.
    member.delete("secret", "token")
    run.wait_copies(Synced=1, Conflict=0)

    assert member.get("secret", "token")["data"] == host.get("secret", "token")["data"]
    assert member.get("cm", "namesake") == gone
    assert sorted(write.code for write in member.writes()) == [201, 409, 409]


def test_marks_lost_while_we_were_stopped(world, host, member):
    flags = "-n", world.namespace, "--kinds", "secret"
    for name in ("all", "label", "annotations", "drifted"):
        host.create(secret(name))
    world.once(*flags)
    forged = secret("all", {"password": "forged"})
    replaced = member.replace(forged)
    for name, patch in (
        ("label", {"labels": None}),
        ("annotations", {"annotations": None}),
        ("drifted", {}),
    ):
        member.patch("secret", name, {"metadata": patch, "data": forged["data"]})

    run = world.once(*flags, expect=1)

    assert "Secret/" + world.namespace + "/all is Conflict (NotOurs)" in run.stdout
    assert member.get("secret", "all") == replaced
    wanted = host.get("secret", "all")["data"]
    for name in ("label", "annotations", "drifted"):
        assert member.get("secret", name)["data"] == wanted

    world.once(*flags, "--on-conflict", "Adopt")
    adopted = member.get("secret", "all")
    assert (adopted["data"], adopted["metadata"]["labels"]) == (wanted, {marks.OWNER: world.owner})


def test_another_owners_copy_is_never_adopted(world, host, member):
    flags = "-n", world.namespace, "--kinds", "cm"
    host.create(configmap("menu"))
    world.once(*flags, owner=f"other-{world.owner}")
    theirs = member.get("cm", "menu")

    run = world.once(*flags, "--on-conflict", "Adopt", expect=1)

    assert f"belongs to owner other-{world.owner}" in run.stdout
    assert member.get("cm", "menu") == theirs


def test_large_and_foreign_text_arrives_byte_for_byte(world, host, member):
    texts = {
        "large": {"blob": "0123456789abcdef" * 65_000},
        # The server escapes each "<" in six bytes, for a watch line of over 5 MB.
        "escaped": {"blob": "<" * 900_000},
        "foreign": {"text": "çà 日本語 🫖 \u0085 \u2028 \x00 \r\n end", "empty": ""},
    }
    for name, data in texts.items():
        host.create(configmap(name, data))
    run = world.start("-n", world.namespace, "--kinds", "cm")
    run.wait_copies(Synced=3)
    for name, data in texts.items():
        assert member.get("cm", name)["data"] == data

    for name, data in texts.items():
        host.patch("cm", name, {"data": {"more": "é"}})
        wanted = data | {"more": "é"}
        eventually(lambda name=name, wanted=wanted: member.get("cm", name)["data"] == wanted)
        member.patch("cm", name, {"data": {"more": "drift"}})
        eventually(lambda name=name, wanted=wanted: member.get("cm", name)["data"] == wanted)
    assert run.logs(level="warning") == run.logs(level="error") == []
