"""The `oidc` auth-provider: its id-token, renewed through kubernetes-asyncio's requestor.

That requestor verifies no certificate unless it is given a connector, so it is given one.
Renewed tokens stay in memory: we never write to a kubeconfig.
"""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self

import aiohttp

from syncer.errors import InputError
from syncer.kube.fields import Fields, Files, decode
from syncer.kube.grant import Grant, clean_token, token_expiry
from syncer.kube.library import kube_config
from syncer.kube.tls import Tls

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
    def parse(cls, provider: Fields, files: Files) -> Self:
        if provider.required("name") != "oidc":
            raise provider.error(
                "name", "must be oidc: kubectl has dropped the others. Use an exec plugin."
            )
        config = provider.section("config")
        return cls(
            config.required("idp-issuer-url"),
            config.required("client-id"),
            config.text("client-secret"),
            decode(config.content("idp-certificate-authority", files)),
            clean_token(config.text("id-token"), "`id-token`"),
            config.text("refresh-token"),
        )

    async def grant(self) -> Grant:
        """The kubeconfig's id-token the first time, if it is still good; after that, a new one."""
        expires = token_expiry(self.id_token)
        good = expires is not None and expires > datetime.now(UTC) + timedelta(seconds=10)
        if good and not (self._latest and self.refresh_token):
            self._latest["refresh_token"] = self.refresh_token
            return Grant(self.id_token, expires=expires)
        if not self.refresh_token:
            raise InputError("the OIDC id-token has expired, with no refresh-token. Log in again.")
        token = clean_token(await self._renew(), "the OIDC provider's id-token")
        return Grant(token, expires=token_expiry(token))

    async def _renew(self) -> str:
        library, context = kube_config(), Tls(self.authority).context()
        requestor = library.OpenIDRequestor(self.client_id, self.client_secret, self.issuer)
        requestor._get_connector = lambda: aiohttp.TCPConnector(ssl=context)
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
        except (library.ConfigException, ValueError, KeyError, TypeError, AttributeError):
            problem = "did not renew the id-token"
        raise InputError(f"the OIDC provider {problem}. {_FIX}")
