"""Which proxy leads to a server: the kubeconfig's, else the environment's by Go's rules."""

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from syncer.errors import InputError


def proxy_for(server: URL, proxy_url: str, environment: Mapping[str, str]) -> URL | None:
    if proxy_url:
        return _parse(proxy_url, "proxy-url")
    name = f"{server.scheme}_proxy"
    value = environment.get(name.upper()) or environment.get(name)
    exempt = environment.get("NO_PROXY") or environment.get("no_proxy") or ""
    if not value or _is_direct(server, exempt):
        return None
    return _parse(value if "://" in value else f"http://{value}", name.upper())


def is_socks(proxy: URL | None) -> bool:
    return proxy is not None and proxy.scheme.startswith("socks")


def _parse(text: str, origin: str) -> URL:
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https", "socks5", "socks5h") or not url.host:
        raise InputError(f"{origin} is not a proxy's URL. Write http, https or socks5://HOST:PORT.")
    return url


def _is_direct(server: URL, exempt: str) -> bool:
    host = (server.raw_host or "").lower()
    address = _address(host)
    if host == "localhost" or (address is not None and address.is_loopback):
        return True
    entries = (entry.strip() for entry in exempt.lower().split(","))
    return any(_matches(entry, host, server.port) for entry in entries if entry)


def _matches(entry: str, host: str, port: int | None) -> bool:
    if entry == "*":
        return True
    address = _address(host)
    if "/" in entry:
        try:
            return address is not None and address in ip_network(entry, strict=False)
        except ValueError:
            return False
    if _address(entry) is None and ":" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port != str(port):
            return False
    if address is not None:
        return address == _address(entry.strip("[]"))
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
