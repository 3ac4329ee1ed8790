"""One context of a kubeconfig, checked, and with every file that it names read."""

import os
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import quote

from yarl import URL

from syncer.api.objects import Obj
from syncer.errors import InputError
from syncer.kube.fields import Fields, Files, decode
from syncer.kube.grant import clean_token
from syncer.kube.oidc import Oidc
from syncer.kube.plugin import Plugin
from syncer.kube.proxies import proxy_for
from syncer.kube.tls import Tls


@dataclass(frozen=True, repr=False)
class Profile:
    server: str  # With its path prefix, and no password or final slash.
    server_name: str | None
    proxy: URL | None
    tls: Tls
    login: Obj  # A token, or a username and password, or nothing.
    issuer: Plugin | Oidc | None
    headers: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, cluster: Fields, user: Fields, files: Files) -> Self:
        url = _server(cluster)
        if url.scheme == "http":  # As kubectl does, send no credential in the clear.
            user = replace(user, values={k: v for k, v in user.values.items() if _is_as(k)})
        tls = _tls(cluster, user, files)
        login = _login(user, url, files)
        issuer: Plugin | Oidc | None = None
        if user.get("auth-provider"):
            issuer = Oidc.parse(user.section("auth-provider"), files)
        elif user.get("exec") and not (login or tls.certificate):  # kubectl's precedence.
            issuer = Plugin.parse(user.section("exec"), cluster, tls.authority)
        encoding = "identity" if cluster.flag("disable-compression") else "gzip"
        return cls(
            server=str(url.with_user(None).with_query(None).with_fragment(None)).rstrip("/"),
            server_name=cluster.text("tls-server-name") or None,
            proxy=proxy_for(url, cluster.text("proxy-url"), os.environ),
            tls=tls,
            login=login,
            issuer=issuer,
            headers=(("Accept-Encoding", encoding), *_impersonation(user)),
        )


def _is_as(key: str) -> bool:
    return key == "as" or key.startswith("as-")


def _server(cluster: Fields) -> URL:
    text = cluster.required("server").strip()
    try:
        url = URL(text if "://" in text else f"https://{text}")
        (url.raw_host or "").encode("idna")
    except ValueError:
        url = URL()
    # An "@" further on means a password with an unescaped "/", which must not be printed.
    if url.scheme not in ("http", "https") or not url.host or " " in text or "@" in url.path:
        raise cluster.error("server", "is not a server's URL. Write it as https://HOST:PORT.")
    return url


def _tls(cluster: Fields, user: Fields, files: Files) -> Tls:
    authority = decode(cluster.content("certificate-authority", files))
    insecure = cluster.flag("insecure-skip-tls-verify")
    if authority and insecure:
        raise cluster.error(
            "insecure-skip-tls-verify", "contradicts the certificate authority. Remove one of them."
        )
    certificate = decode(user.content("client-certificate", files))
    key = decode(user.content("client-key", files))
    # A file that is being rewritten is empty for a moment. That does not mean "none".
    for fields, name, content in (
        (cluster, "certificate-authority", authority),
        (user, "client-certificate", certificate),
    ):
        if fields.text(name) and not content:
            raise fields.error(name, "names an empty file. Put the PEM certificate in it.")
    return Tls(authority, certificate, key, insecure)


def _login(user: Fields, server: URL, files: Files) -> Obj:
    if name := user.text("tokenFile"):
        path = user.folder / name
        token = clean_token(decode(files.read(path, "tokenFile")), f"tokenFile {path}")
        if not token:
            raise InputError(f"tokenFile {path} is empty. Put the token in it.")
        return {"token": token}
    if token := clean_token(user.text("token"), user.where("token")):
        return {"token": token}
    if name := user.text("username"):
        return {"username": name, "password": user.text("password")}
    if server.user and server.scheme == "https" and not user.get("exec"):
        return {"username": server.user, "password": server.password or ""}
    return {}


def _impersonation(user: Fields) -> list[tuple[str, str]]:
    extra = user.section("as-user-extra")
    headers = [("Impersonate-Group", group) for group in user.texts("as-groups")]
    if uid := user.text("as-uid"):
        headers.append(("Impersonate-Uid", uid))
    for key in extra.values:
        header = f"Impersonate-Extra-{quote(key, safe='')}"
        headers += [(header, value) for value in extra.texts(key)]
    if name := user.text("as"):
        headers.append(("Impersonate-User", name))
    elif headers:
        raise user.error("as", "is missing. Name the user to impersonate.")
    if not all(value.isprintable() for _, value in headers):
        raise user.error("as", "or one of the `as-` fields has a control character. Remove it.")
    return headers
