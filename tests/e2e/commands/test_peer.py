"""`check` reads the server's certificate by the route that requests take."""

import pytest

from syncer.kube.transport import certificate_expiry
from tests.support.proxy import ConnectProxy, SocksProxy


@pytest.mark.parametrize("kind", [ConnectProxy, SocksProxy])
async def test_the_certificate_is_read_through_the_proxy_or_not_at_all(connect, kind):
    direct = await certificate_expiry(await connect.client().credentials.access())
    proxy, address = await connect.enter(kind()), f"localhost:{connect.site.cluster.port}"
    far = connect.client(
        server=f"https://{address}", proxy_url=proxy.url, tls_server_name="127.0.0.1"
    )
    access = await far.credentials.access()
    assert direct and await certificate_expiry(access) == direct
    assert proxy.asked == [address]
    await proxy.stop()
    assert await certificate_expiry(access) is None
