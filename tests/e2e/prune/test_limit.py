"""deleteLimit: judged on whole batches, and summed over ten minutes."""

from tests.support.objects import configmap


def test_a_mass_delete_loses_nothing_and_neither_does_its_tail(scene):
    names = scene.fill(150, labels={"wave": "first"}) | scene.fill(3, "late")
    scene.select()
    scene.wait(Synced=153)

    scene.host.delete("cm", "", labelSelector="wave=first")
    scene.wait(Held=150, Synced=3)
    assert "150 removals in 10 minutes" in str(scene.warning("DeleteLimit"))

    scene.host.delete("cm", "late-0")
    scene.wait(Held=151, Synced=2)
    assert scene.copies() == names
    assert scene.deletes() == []


def test_batches_add_up_and_a_hold_ends_when_the_source_is_back(scene):
    scene.fill(2, labels={"wave": "first"})
    scene.fill(2, "late", labels={"wave": "second"})
    scene.select(deleteLimit=3)
    scene.wait(Synced=4)

    scene.host.delete("cm", "", labelSelector="wave=first")
    scene.wait(Synced=2)
    assert scene.copies() == {"late-0", "late-1"}
    scene.host.delete("cm", "", labelSelector="wave=second")
    scene.wait(Held=2)

    scene.member.forget_requests()
    scene.fill(2, "late", labels={"wave": "second"})
    scene.wait(Synced=2)
    # Each takes the hold off, and no more.
    assert [write.verb for write in scene.member.writes(namespace=scene.name)] == ["update"] * 2

    # What was held and came back has used none of the limit.
    scene.host.delete("cm", "late-0")
    scene.wait_gone("cm", "late-0")


def test_one_name_deleted_again_and_again_counts_each_time(scene):
    scene.select(deleteLimit=2)
    for then in ({}, {}, {"Held": 1}):
        scene.host.create(configmap("again"))
        scene.wait(Synced=1)
        scene.host.delete("cm", "again")
        scene.wait(**then)
    assert len(scene.deletes()) == 2


def test_releases_count_too(scene):
    names = scene.fill(2, labels={"wave": "first"})
    scene.select(deleteLimit=1, onRemove="Release")
    scene.wait(Synced=2)
    scene.host.delete("cm", "", labelSelector="wave=first")
    scene.wait(Held=2)
    assert scene.copies() == names
