"""Credentials that change, expire or hang under a running syncer, and rights that come and go."""

from datetime import timedelta

import pytest

from syncer.sandbox import pki
from tests.faults.rig import open_rig
from tests.support.fault_proxy import FIRST_TOKEN
from tests.support.kubeconfigs import ScriptPlugin, b64
from tests.support.waiting import eventually

VERBS = ["get", "list", "watch", "create", "update", "delete"]


@pytest.fixture
def proxy(rig):
    proxy = rig.proxies[rig.member]
    yield proxy
    proxy.logins.add(FIRST_TOKEN)
    proxy.write_kubeconfig()


def accept_only(proxy, login):
    proxy.logins = {login}
    proxy.drop_connections()


def test_a_token_file_is_rewritten(rig, proxy, recovers):
    token = rig.world.folder / "token"
    token.write_text("second-token\n")
    proxy.write_kubeconfig({"tokenFile": str(token)})
    accept_only(proxy, "second-token")
    rig.prepare()
    accept_only(proxy, "third-token")
    rig.stir()
    rig.wait_link(rig.member, up=False)
    token.write_text("third-token\n")
    recovers(rig)
    assert "-token" not in rig.run.output


def test_a_client_certificate_is_rotated(rig, proxy, recovers):
    for name in ("old-certificate", "new-certificate"):
        rig.prepare()
        pair = pki.issue(proxy.authority, name)
        inline = {"client-certificate-data": pair.cert, "client-key-data": pair.key}
        proxy.write_kubeconfig({field: b64(pem.decode()) for field, pem in inline.items()})
        accept_only(proxy, name)
        rig.stir()
    recovers(rig)


@pytest.mark.parametrize("side", ["host", "member"])
def test_a_certificate_authority_is_rotated(rig, recovers, side):
    proxy = rig.proxies[site := getattr(rig, side)]
    said = len(rig.complaints())
    proxy.new_authority()
    proxy.drop_connections()
    rig.wait_link(site, up=False)
    rig.stir()
    eventually(lambda: "certificate-authority-data" in str(rig.complaints()[said:]))
    proxy.write_kubeconfig()
    recovers(rig)


def test_an_exec_plugin_s_token_expires_and_then_the_plugin_hangs(rig, proxy, recovers):
    gate, stuck = rig.world.folder / "hang", rig.world.folder / "stuck"
    script = f'while [ -e {gate} ]; do touch {stuck}; sleep 0.2; done; cat "$HERE/answer"'
    plugin = ScriptPlugin(rig.world.folder, script)
    plugin.answer(timedelta(seconds=5), token="brief")
    proxy.logins |= {"brief", "renewed"}
    proxy.write_kubeconfig(plugin.user)
    eventually(lambda: plugin.runs)
    gate.touch()
    eventually(stuck.exists)
    rig.stir()
    rig.oracle.check_unaffected(rig.members[1:])
    plugin.answer(timedelta(hours=1), token="renewed")
    accept_only(proxy, "renewed")
    gate.unlink()
    recovers(rig)


def test_rights_are_taken_away_and_given_back(world, recovers):
    with open_rig(world, groups=()) as rig:
        rig.member.ensure_namespace()

        def grant(site):
            return site.grant(VERBS, ["configmaps", "secrets"], [""], namespace=world.namespace)

        bindings = {site: grant(site) for site in (rig.host, rig.member)}
        run = rig.start("--watch-timeout", "2")
        for site, binding in bindings.items():
            rig.prepare()
            site.delete("RoleBinding", binding["metadata"]["name"])
            eventually(lambda: run.metric("syncer_policy_ready"), equals=0)
            rig.stir()
            run.wait_log(f"{site.name}: cannot")
            rig.oracle.check_history()
            grant(site)
            recovers(rig, f"on {site.name}")
            eventually(lambda: run.metric("syncer_policy_ready"), equals=1)
