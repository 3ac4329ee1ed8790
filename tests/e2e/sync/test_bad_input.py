"""Each mistake gets one message that names the cluster, the cause and the fix."""

import pytest
import yaml

from syncer.sandbox.serving import free_port
from tests.support.objects import configmap

TOKEN = "not-a-real-token-and-never-shown"


def unreachable(site):
    path = site.kubeconfig_with(token=TOKEN)
    config = yaml.safe_load(path.read_text())
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    path.write_text(yaml.safe_dump(config))
    return path


def broken(site):
    path = site.kubeconfig_with(token=TOKEN)
    path.write_text(f"users:\n- user: {{token: {TOKEN}\n")
    return path


def only_message(run):
    assert TOKEN not in run.output
    [message] = [line for line in run.stderr.splitlines() if '"level":"info"' not in line]
    return message


@pytest.mark.parametrize(
    ("kubeconfig", "words"),
    [
        (lambda site: "no-such.yaml", ["no-such.yaml"]),
        (broken, [".yaml"]),
        (unreachable, ["127.0.0.1", "refused"]),
        (lambda site: site.kubeconfig_with(token=TOKEN), ["401"]),
        (lambda site: site.kubeconfig_for("nobody", groups=()), ["kube-system", "--owner-id"]),
    ],
    ids=["missing", "broken", "unreachable", "401", "403"],
)
def test_a_host_that_cannot_be_used(module_world, kubeconfig, words):
    world = module_world
    run = world.cli(
        "run",
        *("--host-kubeconfig", kubeconfig(world.host)),
        *("--member-kubeconfig", world.member.syncer_kubeconfig),
        *("-n", world.namespace),
        expect=2,
    )
    message = only_message(run)
    assert all(word in message for word in ["host: ", *words]), message


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--kinds", "deplyoment"], ["host serves no kind 'deplyoment'", "Deployment.apps?"]),
        (["--kinds", "events"], ["Event is never copied"]),
        (["--host-context", "nope"], ["host: ", "nope"]),
        (["--member-context", "far=nope"], ["far: ", "nope"]),
        (["--member-kubeconfig", "far=no-such.yaml"], ["far: ", "no-such.yaml"]),
        (["--member-kubeconfig", "member-1=other.yaml"], ["two members are named 'member-1'"]),
        (["-A"], ["-n and -A"]),
        (["-l", "a in b"], ["a in b"]),
        (["--owner-id", "no spaces"], ["--owner-id"]),
    ],
    ids=lambda value: " ".join(value),
)
def test_a_wrong_flag(module_world, flags, words):
    run = module_world.once("-n", module_world.namespace, *flags, expect=2)
    message = only_message(run)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("flags", [["-n", ""], ["-l", ""], ["--timeout", "5"], ["--nope"]])
def test_bad_usage_exits_2(cli, flags):
    assert flags[0] in cli("run", "-A", *flags, expect=2).stderr


def test_members_that_cannot_be_used_hold_up_no_other(world, host, members):
    good, other = members
    host.create(configmap("menu"))
    other.ensure_namespace()
    bad = {
        "dead": unreachable(other),
        "expired": other.kubeconfig_with(token=TOKEN),
        "weak": other.kubeconfig_for("nobody", groups=()),
    }
    flags = [
        word for name, path in bad.items() for word in ("--member-kubeconfig", f"{name}={path}")
    ]

    run = world.once("-n", world.namespace, "--kinds", "cm", *flags, expect=1)

    assert good.get("cm", "menu")["data"] == {"key": "value"}
    assert TOKEN not in run.output
    assert [len(run.logs(level="error", member=name)) for name in ("dead", "expired")] == [1, 1]
    for line in ("dead: ", "expired: ", "weak: cannot list configmaps", "Grant list to nobody"):
        assert line in run.stdout


def test_a_selection_that_matches_nothing_fails(world):
    run = world.once("-n", "no-such-namespace", "--kinds", "cm", expect=1)
    assert "selects nothing" in run.stdout


def test_a_host_that_forbids_a_named_kind(world, host):
    host.restrict_syncer()
    run = world.once("-n", world.namespace, "--kinds", "secret", expect=1)
    assert f"host: cannot list secrets in namespace {world.namespace} (403)" in run.stdout
