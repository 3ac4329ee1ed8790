"""A short-lived credential, as an exec plugin or an OIDC provider hands it out."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from syncer.errors import InputError


@dataclass(frozen=True, repr=False)
class IssuedCredential:
    token: str = ""
    certificate: str = ""
    key: str = ""
    expires: datetime | None = None


def clean_token(token: str, origin: str) -> str:
    """The token without the newline that files end in. It must be fit for a header."""
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(
            f"{origin} holds a line break or a character that no token has. Copy the token again."
        )
    return token


def token_expiry(token: str) -> datetime | None:
    """The `exp` claim, if the token is a JWT with one. Its signature is the server's business."""
    try:
        _, claims, _ = token.split(".")
        seconds = orjson.loads(base64.urlsafe_b64decode(claims + "=="))["exp"]
        return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, KeyError, TypeError, OverflowError, OSError):
        return None
