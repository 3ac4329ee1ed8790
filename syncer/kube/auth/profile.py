"""One context of a kubeconfig, checked, and with every file that it names read."""

import os
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import quote

from yarl import URL

from syncer.api.load.text import decode
from syncer.api.objects import Obj
from syncer.errors import InputError
from syncer.kube.auth.exec import ExecPlugin
from syncer.kube.auth.files import Files
from syncer.kube.auth.models import Entry, Impersonation, Login, Server
from syncer.kube.auth.oidc import Oidc
from syncer.kube.auth.proxies import is_socks, proxy_for
from syncer.kube.auth.tls import Tls
from syncer.kube.auth.tokens import clean_token


@dataclass(frozen=True, repr=False)
class Profile:
    server: str  # With its path prefix, and no password or final slash.
    server_name: str | None
    proxy: URL | None
    tls: Tls
    login: Obj  # A token, or a username and password, or nothing.
    issuer: ExecPlugin | Oidc | None
    headers: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, cluster: Entry, user: Entry, files: Files) -> Self:
        server = cluster.read(Server)
        url = _url(cluster, server.server.strip())
        # As kubectl does, send no credential in the clear.
        login = user.read(Login) if url.scheme == "https" else Login()
        tls, static = _tls(cluster, server, user, login, files), _static(user, login, url, files)
        issuer: ExecPlugin | Oidc | None = None
        if login.auth_provider:
            issuer = Oidc.parse(user.child("auth-provider"), files)
        elif login.exec and not (static or tls.certificate):  # kubectl's precedence.
            issuer = ExecPlugin.parse(user.child("exec"), cluster, tls.authority)
        proxy = proxy_for(url, server.proxy_url, os.environ)
        encoding = "identity" if server.disable_compression else "gzip"
        return cls(
            server=str(url.with_user(None).with_query(None).with_fragment(None)).rstrip("/"),
            server_name=server.tls_server_name or None,
            proxy=proxy,
            tls=replace(tls, server_name=server.tls_server_name) if is_socks(proxy) else tls,
            login=static,
            issuer=issuer,
            headers=(("Accept-Encoding", encoding), *_impersonation(user)),
        )


def _url(cluster: Entry, text: str) -> URL:
    try:
        url = URL(text if "://" in text else f"https://{text}")
        (url.raw_host or "").encode("idna")
    except ValueError:
        url = URL()
    # An "@" further on means a password with an unescaped "/", which must not be printed.
    if url.scheme not in ("http", "https") or not url.host or " " in text or "@" in url.path:
        raise cluster.error("server", "is not a server's URL. Write it as https://HOST:PORT.")
    return url


def _tls(cluster: Entry, server: Server, user: Entry, login: Login, files: Files) -> Tls:
    def certificate(entry: Entry, name: str, path: str, inline: str) -> str:
        # A file that is being rewritten is empty for a moment. That does not mean "none".
        if not (pem := entry.pem(name, path, inline, files)) and path:
            raise entry.error(name, "names an empty file. Put the PEM certificate in it.")
        return pem

    trusted = server.certificate_authority, server.certificate_authority_data
    authority = certificate(cluster, "certificate-authority", *trusted)
    if authority and server.insecure_skip_tls_verify:
        raise cluster.error(
            "insecure-skip-tls-verify", "contradicts the certificate authority. Remove one of them."
        )
    ours = login.client_certificate, login.client_certificate_data
    return Tls(
        authority,
        certificate(user, "client-certificate", *ours),
        user.pem("client-key", login.client_key, login.client_key_data, files),
        server.insecure_skip_tls_verify,
    )


def _static(user: Entry, login: Login, server: URL, files: Files) -> Obj:
    """The credential that needs no issuer, if there is one."""
    if login.token_file:
        path = user.folder / login.token_file
        token = clean_token(decode(files.read(path, "tokenFile"), "replace"), f"tokenFile {path}")
        if not token:
            raise InputError(f"tokenFile {path} is empty. Put the token in it.")
        return {"token": token}
    if token := clean_token(login.token, user.where("token")):
        return {"token": token}
    if login.username:
        return {"username": login.username, "password": login.password}
    if server.user and server.scheme == "https" and not login.exec:
        return {"username": server.user, "password": server.password or ""}
    return {}


def _impersonation(user: Entry) -> list[tuple[str, str]]:
    given = user.read(Impersonation)
    headers = [("Impersonate-Group", group) for group in given.as_groups]
    if given.as_uid:
        headers.append(("Impersonate-Uid", given.as_uid))
    for name, values in given.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(name, safe='')}", each) for each in values or ()]
    if given.as_:
        headers.append(("Impersonate-User", given.as_))
    elif headers:
        raise user.error("as", "is missing. Name the user to impersonate.")
    if not all(value.isprintable() for _, value in headers):
        raise user.error("as", "or one of the `as-` fields has a control character. Remove it.")
    return headers
