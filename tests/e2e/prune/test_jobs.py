"""A source's life is mirrored whole: what is replaced is replaced, and what runs may finish."""

from syncer.api import marks
from tests.e2e.kinds.samples import RBAC, job, noted, pod, pod_spec, uid
from tests.support.objects import build, configmap, deployment, member_cluster, policy
from tests.support.waiting import eventually


def held_job(name, **spec):
    """No controller touches it, so the test alone says how it ends."""
    return job(name, managedBy="example.com/test", **spec)


def end(site, name, how="Complete"):
    now = "2026-01-01T00:00:00Z"
    kinds = ("SuccessCriteriaMet" if how == "Complete" else "FailureTarget", how)
    status = {"startTime": now, "conditions": [{"type": k, "status": "True"} for k in kinds]}
    status |= {"active": 0, "ready": 0}
    status |= {"completionTime": now} if how == "Complete" else {}
    eventually(lambda: site.set_status("job", name, status))


def remove(site, kind, name):
    site.delete(kind, name, propagationPolicy="Background")


def replace(site, obj):
    remove(site, obj["kind"], obj["metadata"]["name"])
    site.create(obj)


def test_a_job_cleaned_up_on_the_host_finishes_on_the_member(scene):
    host, member = scene.host, scene.member
    uses_script = {"spec": pod_spec() | {"volumes": [{"name": "s", "configMap": {"name": "s"}}]}}
    uses_script["spec"]["serviceAccountName"] = "s"
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "s"}
    subjects = [{"kind": "ServiceAccount", "name": "s", "namespace": scene.name}]
    host.create(build(RBAC, "Role", "s"))
    host.create(build(RBAC, "RoleBinding", "s", roleRef=role, subjects=subjects))
    host.create(configmap("s"))
    host.create(held_job("slow", template=uses_script))
    for name in ("broken", "done", "cancelled"):
        host.create(held_job(name))
    scene.select("job", "cm", "role", "rolebinding")
    scene.wait(Synced=7)
    end(member, "broken", "Failed")
    end(member, "done")
    for name in ("slow", "broken", "done"):
        end(host, name)

    remove(host, "job", "")
    for kind in ("cm", "role", "rolebinding"):
        remove(host, kind, "s")

    scene.wait(Pending=1, Held=4)
    assert scene.copies("job") == {"slow", "broken"} and scene.copies() == {"s"}
    assert scene.warning("RunFailed")["object"].endswith("/broken")
    end(member, "slow")
    scene.wait(Held=1)
    assert scene.copies("job") == {"broken"} and scene.copies() == set()


def test_finished_jobs_and_pods_use_none_of_the_limit(scene):
    host, member = scene.host, scene.member
    scene.fill(1)
    for name in ("a", "b"):
        host.create(held_job(name))
    eventually(lambda: host.create(pod("c")))
    scene.select("job", "pod", "cm", deleteLimit=1)
    scene.wait(Synced=4)
    for site in (host, member):
        end(site, "a")
        end(site, "b")
        site.set_status("pod", "c", {"phase": "Succeeded"})

    remove(host, "job", "")
    remove(host, "pod", "c")
    scene.wait(Synced=1)
    remove(host, "cm", "cm-0")
    scene.wait()


def test_a_replaced_source_is_replaced_at_once_under_the_default_policy(scene):
    host, member = scene.host, scene.member
    sealed = configmap("sealed") | {"immutable": True}
    first = [held_job("new"), held_job("same"), deployment("web", 0), sealed, configmap("plain")]
    for source in first:
        host.create(source)
    scene.select("job", "deploy", "cm", onDrift="Report")
    scene.wait(Synced=5)
    names = [(source["kind"], source["metadata"]["name"]) for source in first]
    before = [uid(member, *name) for name in names]

    selected_otherwise = deployment("other", 0) | {"metadata": {"name": "web"}}
    new_image = held_job("new", template={"spec": pod_spec("example.com/app:2")})
    second = [new_image, first[1], selected_otherwise, sealed | {"data": {"a": "b"}}, first[4]]
    for source in second:
        replace(host, source)

    eventually(
        lambda: [uid(member, *name) != old for name, old in zip(names, before, strict=True)],
        equals=[True, True, True, True, False],
    )
    scene.wait(Synced=5)
    scene.stage.settle()
    assert len(scene.deletes()) == 4


def test_a_hook_that_is_made_again_waits_for_the_run_before_it(scene):
    host, member = scene.host, scene.member
    host.create(held_job("hook"))
    scene.select("job")
    scene.wait(Synced=1)
    before = uid(member, "job", "hook")

    end(host, "hook")
    replace(host, held_job("hook"))
    end(host, "hook")
    scene.stage.settle()
    scene.wait(Pending=1)
    assert scene.deletes() == []

    end(member, "hook")
    eventually(lambda: uid(member, "job", "hook") != before)


def test_a_failed_job_is_replaced_once_its_source_is_back_even_after_a_restart(
    world, host, member, namespace
):
    host.create(held_job("hook"))
    flags = "-n", namespace, "--kinds", "job"
    run = world.start(*flags)
    run.wait_copies(Synced=1)
    end(member, "hook", "Failed")
    end(host, "hook")
    remove(host, "job", "hook")
    run.wait_copies(Held=1)
    run.stop()
    before = uid(member, "job", "hook")

    host.create(held_job("hook") | {"metadata": {"name": "hook", "labels": {"chart": "2"}}})
    world.once(*flags)

    assert uid(member, "job", "hook") != before


def test_a_restart_forgets_neither_the_run_under_way_nor_the_next(world, host, member, namespace):
    host.create(held_job("hook"))
    flags = "-n", namespace, "--kinds", "job", "--on-immutable", "Recreate"
    run = world.start(*flags)
    before = eventually(lambda: uid(member, "job", "hook"))
    end(host, "hook")
    replace(host, held_job("hook", template={"spec": pod_spec("example.com/app:2")}))
    eventually(lambda: member.get("job", "hook")["metadata"]["annotations"][marks.HELD])
    run.stop()

    assert "Pending (StillRunning)" in world.once(*flags, "--timeout", "3", expect=1).stdout
    assert uid(member, "job", "hook") == before
    end(member, "hook")
    world.once(*flags[:4])
    assert "app:2" in str(member.get("job", "hook")["spec"])


def test_an_unseen_replacement_waits_for_a_run_that_has_begun(world, host, member, namespace):
    names = "working", "unstarted"
    for name in names:
        host.create(held_job(name))
    flags = "-n", namespace, "--kinds", "job", "--on-immutable", "Recreate"
    world.once(*flags)
    member.set_status("job", "working", {"active": 1, "ready": 1})
    for name in names:
        replace(host, held_job(name, template={"spec": pod_spec("example.com/app:2")}))

    run = world.start(*flags)

    run.wait_copies(Synced=1, Pending=1)
    assert [write.name for write in member.writes(verb="delete")] == ["unstarted"]
    end(member, "working")
    eventually(lambda: "app:2" in str(member.get("job", "working")["spec"]))


def test_a_job_replaced_while_the_member_has_no_credentials_runs_again(world, host, member):
    host.create(held_job("hook"))
    jobs, edge = policy(world.namespace, ["job", "cm"]), member_cluster(member)
    run = world.start("--config", world.config(jobs, edge), members=[])
    before = eventually(lambda: uid(member, "job", "hook"))
    world.config(jobs, edge | {"spec": {"kubeconfig": {"path": "missing.yaml"}}})
    run.wait_log(reason="BadKubeconfig")

    replace(host, held_job("hook"))
    world.config(jobs, edge)

    eventually(lambda: uid(member, "job", "hook") != before)


def test_a_mark_written_on_the_member_cancels_no_job(scene):
    scene.host.create(held_job("migrate"))
    scene.select("job")
    scene.wait(Synced=1)
    mark = '{"reason":"DeleteLimit","since":"2026-01-02T03:04:05Z","cascade":"Background"}'
    scene.member.patch("job", "migrate", noted({marks.HELD: mark}))
    scene.stage.settle()
    scene.wait(Pending=1)
    assert scene.deletes() == []


def test_a_cron_job_that_is_no_longer_selected_leaves_its_running_job(scene):
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job("any")["spec"]}}
    scene.host.create(build("batch/v1", "CronJob", "nightly", spec=spec))
    scene.select("cronjob")
    scene.wait(Synced=1)
    scene.member.kubectl("-n", scene.name, "create", "job", "now", "--from=cronjob/nightly")

    scene.host.patch("cronjob", "nightly", noted({marks.SKIP: "true"}))

    scene.wait_gone("cronjob", "nightly")
    assert "ownerReferences" not in scene.member.get("job", "now")["metadata"]


def test_neither_a_restart_nor_prune_cuts_a_job_short(world, host, member, namespace):
    for name in ("slow", "broken"):
        host.create(held_job(name))
    # They go only once they have finished, so even this limit holds none of them.
    flags = "-n", namespace, "--kinds", "job", "--delete-limit", "0"
    world.once(*flags)
    end(member, "broken", "Failed")
    remove(host, "job", "")

    run = world.start(*flags)
    run.wait_log(reason="RunFailed")
    assert "still running" in world.command("diff", *flags, expect=1).stdout
    assert "still running" in world.command("prune", *flags, "--yes").stdout
    assert [each["metadata"]["name"] for each in member.list("job")] == ["slow"]

    end(member, "slow")
    eventually(lambda: member.list("job"), equals=[])


def test_the_copy_of_a_finished_job_is_found_without_its_label(world, host, member, namespace):
    host.create(held_job("ours"))
    flags = "-n", namespace, "--kinds", "job", "--on-conflict", "Adopt"
    world.once(*flags)
    for site in (host, member):
        site.create(held_job("theirs"))
    for name in ("ours", "theirs"):
        end(host, name)
    member.patch("job", "ours", {"metadata": {"labels": {marks.OWNER: None}}})

    world.once(*flags)

    assert [each["metadata"]["name"] for each in member.list("job", labels=marks.OWNER)] == ["ours"]
