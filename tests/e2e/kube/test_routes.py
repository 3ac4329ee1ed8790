"""Reaching a real server by a path prefix, another name, an old CA or a proxy."""

import pytest

from syncer.kube.auth.kubeconfig import from_secret
from syncer.kube.errors import CredentialsError, Unreachable
from tests.support.kubeconfigs import b64, issue
from tests.support.proxy import ConnectProxy, SocksProxy


async def test_every_request_keeps_the_path_prefix(connect):
    gateway, route = await connect.gateway()
    await connect.prove(connect.client(**route))
    assert {seen.path.partition("/api")[0] for seen in gateway.seen} == {"/gw/edge-1"}
    with pytest.raises(CredentialsError, match=r"refused our credentials \(401\)"):
        await connect.client(**route | {"user": None}).get("/api")


async def test_an_old_ca_is_trusted_but_only_for_the_right_name(connect):
    _, route = await connect.gateway(host="api.edge.test")
    await connect.prove(connect.client(**route, tls_server_name="api.edge.test"))
    with pytest.raises(Unreachable, match=r"IP address mismatch.*127\.0\.0\.1.*tls-server-name"):
        await connect.client(**route).get("/api")
    with pytest.raises(Unreachable, match=r"Hostname mismatch.*other\.test"):
        await connect.client(**route, tls_server_name="other.test").get("/api")
    for authority in (b64(issue("other").certificate), None):
        route["certificate_authority_data"] = authority
        with pytest.raises(Unreachable, match=r"is refused.*certificate-authority-data"):
            await connect.client(**route, tls_server_name="api.edge.test").get("/api")
    assert await connect.client(**route, insecure_skip_tls_verify=True).get("/api")


@pytest.mark.parametrize("kind", [ConnectProxy, SocksProxy])
async def test_a_proxy_carries_everything_and_is_never_bypassed(connect, kind):
    proxy, port = await connect.enter(kind()), connect.site.cluster.port
    route = {"server": f"https://localhost:{port}", "proxy_url": proxy.url}
    data = connect.write(**route, tls_server_name="127.0.0.1").read_bytes()
    # Neither follows the file, which is rewritten below.
    direct = connect.write().read_bytes()
    far, near = (connect.client_for(from_secret("edge", each)) for each in (data, direct))
    await connect.prove(near)
    assert proxy.asked == []
    await connect.prove(far)
    assert proxy.asked == [f"localhost:{port}"] * 2  # The watch, and the write beside it.
    with pytest.raises(Unreachable, match="Hostname mismatch"):
        await connect.client(**route, tls_server_name="other.test").get("/api")
    await proxy.stop()
    with pytest.raises(Unreachable, match=rf"the proxy \w+://127.0.0.1:{proxy.port}"):
        await far.get("/api")
    assert await near.get("/api")


async def test_https_proxy_is_used_with_its_password_which_is_never_shown(connect, monkeypatch):
    proxy = await connect.enter(ConnectProxy(login="me:hunter2"))
    server = f"https://api.edge.test:{connect.site.cluster.port}"
    monkeypatch.setenv("NO_PROXY", "other.test")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    client = connect.client(server=server, tls_server_name="127.0.0.1")
    await connect.prove(client)
    proxy.login = "me:changed"
    await proxy.drop_connections()
    with pytest.raises(Unreachable, match="answered 407") as raised:
        await client.get("/api")
    assert "hunter2" not in str(raised.value)
