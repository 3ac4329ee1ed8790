"""No command shows a Secret's value, at any log level, wherever that value comes from."""

import base64
import json

from tests.support.objects import policy, secret

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# Each is a multiple of three long, so its base64 is the same inside a longer text.
VALUES = {
    name: f"{name}-value".ljust(24, "x")
    for name in ("first", "second", "member", "merged", "patched", "removed", "fresh", "refused")
}


def encoded(name):
    return base64.b64encode(VALUES[name].encode()).decode()


def test_values_stay_hidden_and_the_keys_that_differ_are_named(
    world, host, member, namespace, webhooks
):
    def config(*overrides):
        return "--config", world.config(policy(namespace, ["Secret"], overrides=list(overrides)))

    for name in ("rotated", "edited", "vetoed"):
        host.create(secret(name, {"token": VALUES["first"], "user": "shop"}))
    host.create(secret("gone", {"token": VALUES["removed"]}))
    debug = "--log-level", "debug"
    world.once(*config(), *debug)

    host.delete("secret", "gone")
    host.create(secret("new", {"token": VALUES["fresh"]}))
    host.patch("secret", "rotated", {"data": {"token": encoded("second")}})
    host.patch("secret", "vetoed", {"data": {"token": encoded("refused")}})
    applied = {LAST_APPLIED: json.dumps({"stringData": {"token": VALUES["member"]}})}
    edit = {"metadata": {"annotations": applied}, "data": {"token": encoded("member")}}
    member.patch("secret", "edited", edit)
    webhooks.validating(
        member,
        lambda obj: f"no: {obj['data']}" if obj["metadata"]["name"] == "vetoed" else None,
        resources=["secrets"],
    )
    flags = config(
        {
            "resources": [{"names": ["rotated", "new"]}],
            "mergePatch": {"stringData": {"merged": VALUES["merged"]}},
            "jsonPatch": [{"op": "add", "path": "/data/patched", "value": encoded("patched")}],
        }
    )

    shown = world.command("diff", *flags, *debug, expect=1).stdout
    world.command("status", *flags, *debug, "-o", "json")
    story = world.command("explain", "secret/rotated", *flags, *debug).stdout
    world.command("check", *flags, *debug)
    assert "Secret/" in world.command("prune", *flags, *debug, "--dry-run").stdout
    world.command("prune", *flags, *debug, "--yes", "-o", "yaml")
    assert member.find("secret", "gone") is None
    world.once(*flags, *debug, expect=1)
    assert "failed Secret/" in world.command("release", "--all", *debug, "--yes", expect=1).stdout
    broken = {"mergePatch": {"stringData": {"token": f"{VALUES['merged']}${{oops"}}}
    wrong = {"jsonPatch": [{"op": "ad", "path": "/data/a", "value": encoded("patched")}]}
    world.cli("validate", *config(broken, wrong), expect=2)

    assert "\n-  token: (hidden, old value)\n" in shown
    assert "\n+  patched: (hidden)\n" in shown
    assert "\n   user: (hidden)\n" in shown
    assert f"\n-    {LAST_APPLIED}: (hidden)\n" in shown
    assert "The member refuses this update" in shown
    assert "spec.overrides[0] changes /data/" in story
    everything = "".join(process.output for process in world.cli.processes)
    for name, value in VALUES.items():
        assert value not in everything
        assert encoded(name) not in everything
