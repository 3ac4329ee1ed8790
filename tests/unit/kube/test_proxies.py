import pytest
from yarl import URL

from syncer.kube.auth.proxies import proxy_for


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("api.edge.test", "", False),
        ("localhost", "", True),
        ("127.0.0.1:6443", "", True),
        ("api.edge.test", "*", True),
        ("api.edge.test", "other.test, EDGE.test", True),
        ("api.hedge.test", "edge.test", False),
        ("edge.test", ".edge.test", False),
        ("api.edge.test", "*.edge.test", True),
        ("edge.test", "edge.test:443", True),
        ("edge.test:6443", "edge.test:443", False),
        ("10.1.2.3", "bad/cidr,10.0.0.0/8", True),
        ("11.1.2.3", "10.0.0.0/8,2.3", False),
        ("[fd00::1]:6443", "fd00::1", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
    ],
)
def test_no_proxy_follows_gos_rules(server, no_proxy, direct):
    environment = {"https_proxy": "proxy.test:3128", "NO_PROXY": no_proxy}
    expected = None if direct else URL("http://proxy.test:3128")
    assert proxy_for(URL(f"https://{server}"), "", environment) == expected


def test_the_kubeconfigs_proxy_overrules_the_environment():
    environment = {"HTTPS_PROXY": "http://other", "NO_PROXY": "*"}
    assert proxy_for(URL("https://localhost"), "http://mine", environment) == URL("http://mine")


def test_http_proxy_is_not_used_for_https():
    assert proxy_for(URL("https://edge.test"), "", {"HTTP_PROXY": "http://proxy"}) is None
