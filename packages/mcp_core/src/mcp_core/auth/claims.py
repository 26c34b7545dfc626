"""From the claims of a JWT or of an introspection reply to the SDK's `AccessToken`."""

from time import time
from typing import Any

import msgspec
from mcp.server.auth.provider import AccessToken

CLOCK_SKEW = 60  # for `nbf` alone: an expired token gets no grace


class _Claims(msgspec.Struct):
    exp: float | None = None
    nbf: float | None = None
    sub: str | int | None = None
    aud: str | list[str] | None = None
    client_id: str | None = None
    scope: str | list[str] | None = None
    # What issuers that predate RFC 9068 call the last two.
    azp: str | None = None
    appid: str | None = None
    cid: str | None = None
    scp: str | list[str] | None = None
    cnf: Any = None


def access_token(token: str, claims: dict[str, Any]) -> AccessToken | None:
    """What an issuer's claims say, or None if they are not those of a bearer token in force."""
    try:
        known = msgspec.convert(claims, _Claims)
    except msgspec.ValidationError:
        return None
    client_id = known.client_id or known.azp or known.appid or known.cid or ""
    subject = None if known.sub is None else str(known.sub)
    # `cnf` binds a token to a key, and whoever only bears it has not shown that they hold the key.
    if known.cnf or not (subject or client_id):
        return None
    now = time()
    if (known.exp is not None and known.exp <= now) or (known.nbf or 0) > now + CLOCK_SKEW:
        return None
    scopes = known.scope or known.scp or []
    return AccessToken(
        token=token,
        client_id=client_id,
        scopes=scopes.split() if isinstance(scopes, str) else scopes,
        expires_at=None if known.exp is None else int(known.exp),
        resource=known.aud if isinstance(known.aud, str) else None,
        subject=subject,
        claims=claims,
    )
