"""The `oidc` auth-provider: its id-token, renewed through kubernetes-asyncio's requestor.

That requestor verifies no certificate unless it is given an SSLContext, so it is given one.
Renewed tokens stay in memory: we never write to a kubeconfig.
"""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self

import aiohttp
from kubernetes_asyncio.config import ConfigException
from kubernetes_asyncio.config.openid import OpenIDRequestor

from syncer.errors import InputError
from syncer.kube.auth.credentials import Files, IssuedCredential, clean_token, token_expiry
from syncer.kube.auth.models import Entry, Named, OidcConfig
from syncer.kube.auth.tls import Tls

_TIMEOUT = 30.0
_FIX = "Log in again, and check `idp-issuer-url` and `idp-certificate-authority`."


@dataclass(frozen=True, repr=False)
class Oidc:
    issuer: str
    client_id: str
    client_secret: str
    authority: str
    id_token: str
    refresh_token: str
    _latest: dict[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def parse(cls, provider: Entry, files: Files) -> Self:
        if provider.read(Named).name != "oidc":
            raise provider.error(
                "name", "must be oidc: kubectl has dropped the others. Use an exec plugin."
            )
        entry = provider.child("config")
        config = entry.read(OidcConfig)
        trusted = config.idp_certificate_authority, config.idp_certificate_authority_data
        return cls(
            config.idp_issuer_url,
            config.client_id,
            config.client_secret,
            entry.pem("idp-certificate-authority", *trusted, files),
            clean_token(config.id_token, "`id-token`"),
            config.refresh_token,
        )

    async def issue(self) -> IssuedCredential:
        """The kubeconfig's id-token the first time, if it is still good; after that, a new one."""
        expires = token_expiry(self.id_token)
        good = expires is not None and expires > datetime.now(UTC) + timedelta(seconds=10)
        if good and not (self._latest and self.refresh_token):
            self._latest["refresh_token"] = self.refresh_token
            return IssuedCredential(self.id_token, expires=expires)
        if not self.refresh_token:
            raise InputError("the OIDC id-token has expired, with no refresh-token. Log in again.")
        token = clean_token(await self._renew(), "the OIDC provider's id-token")
        return IssuedCredential(token, expires=token_expiry(token))

    async def _renew(self) -> str:
        context = Tls(self.authority).context()
        requestor = OpenIDRequestor(self.client_id, self.client_secret, self.issuer, context)
        current = self._latest.get("refresh_token", self.refresh_token)
        try:
            async with asyncio.timeout(_TIMEOUT):
                answer = await requestor.refresh_token(current)
            self._latest["refresh_token"] = answer.get("refresh_token") or current
            return str(answer["id_token"])
        except aiohttp.ClientSSLError:
            problem = "has a certificate that is not trusted"
        except (aiohttp.ClientError, OSError):
            problem = "cannot be reached"
        except (ConfigException, ValueError, KeyError, TypeError, AttributeError):
            problem = "did not renew the id-token"
        raise InputError(f"the OIDC provider {problem}. {_FIX}")
