"""Credentials that change under a running client, judged by who the real server says we are."""

import asyncio
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from syncer.kube.auth.kubeconfig import from_files
from syncer.kube.errors import CredentialsError, Unreachable
from syncer.sandbox import pki
from tests.support.connecting import becomes, whoami
from tests.support.kubeconfigs import ScriptPlugin, issue
from tests.support.waiting import eventually_async


def admin(connect, name):
    pair = pki.issue(connect.site.cluster.authority, name, ["system:masters"])
    return pair.cert.decode(), pair.key.decode()


@pytest.fixture
def only_on_failure(monkeypatch):
    """With no periodic look at the files, only a failure can bring new credentials in."""
    monkeypatch.setattr("syncer.kube.auth.credentials._CHECK_EVERY", 3600)


async def test_a_401_reads_the_token_file_again_at_once(connect, only_on_failure):
    token = connect.folder / "token"
    token.write_text("hunter2\n")
    client = connect.client({"tokenFile": "token"})
    with pytest.raises(CredentialsError, match=r"^edge: .*\(401\)") as raised:
        await client.get("/api")
    assert "hunter2" not in str(raised.value)
    assert connect.answers == [("GET", "401")]
    token.write_text(f"{connect.site.cluster.admin_token}\n")
    await connect.prove(client)


async def test_a_pod_follows_its_rotated_service_account_token(connect, monkeypatch):
    cluster, folder = connect.site.cluster, connect.folder
    (folder / "ca.crt").write_bytes(cluster.authority.cert)
    (folder / "token").write_text(cluster.admin_token)
    monkeypatch.setenv("KUBECONFIG", str(folder / "absent"))
    monkeypatch.setenv("SYNCER_SERVICE_ACCOUNT_DIR", str(folder))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    client = connect.client_for(from_files("host", None, None))
    assert (await whoami(client))["username"] == "token-admin"
    connect.site.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "pod"}})
    (folder / "token").write_text(connect.site.token("pod"))
    await becomes(client, f"system:serviceaccount:{connect.site.namespace}:pod")


async def test_a_client_certificate_is_replaced_only_by_a_whole_new_pair(connect):
    certificate, key = connect.folder / "tls.crt", connect.folder / "tls.key"
    old, new = admin(connect, "old"), admin(connect, "new")
    certificate.write_text(old[0])
    key.write_text(old[1])
    client = connect.client({"client-certificate": "tls.crt", "client-key": "tls.key"})
    assert (await whoami(client))["username"] == "old"
    certificate.write_text(new[0])
    with capture_logs() as logs:
        async with asyncio.timeout(30):
            while not logs:
                assert (await whoami(client))["username"] == "old"
                await asyncio.sleep(0.1)
    assert "do not belong together" in logs[0]["error"]
    key.write_text(new[1])
    await becomes(client, "new")


async def test_a_broken_or_missing_kubeconfig_keeps_the_last_good_one(connect):
    client = connect.client()
    access = await client.credentials.access()
    for damage in (lambda: connect.path.write_text("users: ["), connect.path.unlink):
        damage()
        assert not await client.credentials.renew(access, refused=True)
        assert (await whoami(client))["username"] == "token-admin"
    extras = {"as-groups": ["a", "b"], "as-uid": "7", "as-user-extra": {"acme.test/team": ["x"]}}
    connect.write({"token": connect.site.cluster.admin_token, "as": "jo", **extras})
    await becomes(client, "jo")
    assert await whoami(client) == {
        "username": "jo",
        "uid": "7",
        "groups": ["a", "b", "system:authenticated"],
        "extra": {"acme.test/team": ["x"]},
    }


async def test_a_changed_ca_counts_at_once_and_for_open_connections(connect, only_on_failure):
    authority, other = connect.folder / "ca.crt", issue("other").certificate
    authority.write_text(other)
    client = connect.client(certificate_authority_data=None, certificate_authority="ca.crt")
    with pytest.raises(Unreachable, match="is refused"):
        await client.get("/api")
    authority.write_bytes(connect.site.cluster.authority.cert)
    assert await client.get("/api")
    authority.write_text(other)
    await client.credentials.renew(await client.credentials.access(), refused=False)
    with pytest.raises(Unreachable, match="is refused"):
        await client.get("/api")


async def test_a_plugins_certificate_is_renewed_on_expiry_and_not_per_request(connect):
    plugin = ScriptPlugin(connect.folder)
    certificate, key = admin(connect, "first")
    plugin.answer(timedelta(seconds=1), clientCertificateData=certificate, clientKeyData=key)
    client = connect.client(plugin.user)
    assert (await whoami(client))["username"] == "first"
    certificate, key = admin(connect, "second")
    plugin.answer(timedelta(hours=1), clientCertificateData=certificate, clientKeyData=key)
    await becomes(client, "second")
    runs = len(plugin.runs)
    await connect.prove(client)
    assert len(plugin.runs) == runs
    told = plugin.runs[0]["spec"]["cluster"]
    assert told["server"] == client.server
    assert told["certificate-authority-data"] in connect.path.read_text()


async def test_many_401s_share_one_run_of_the_plugin(connect):
    plugin = ScriptPlugin(connect.folder)
    plugin.answer(token="revoked")
    client = connect.client(plugin.user)
    await client.credentials.access()
    plugin.answer(token=connect.site.cluster.admin_token)
    users = await asyncio.gather(*(whoami(client) for _ in range(10)))
    assert {user["username"] for user in users} == {"token-admin"}
    assert len(plugin.runs) == 2


async def test_a_hanging_plugin_holds_up_no_other_cluster(connect):
    plugin = ScriptPlugin(connect.folder, "sleep 600")
    healthy = connect.client_for(from_files("near", connect.site.syncer_kubeconfig, None))
    stuck = asyncio.create_task(connect.client(plugin.user).get("/api"))
    await eventually_async(lambda: plugin.runs)
    await connect.prove(healthy)
    assert stuck.cancel()
    with pytest.raises(asyncio.CancelledError):
        await stuck
