"""Telling callers apart, for rates and for state that is bound to one of them."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any
from uuid import UUID

from mcp_core.auth import TOKEN_KEY

_CREDENTIALS = ("authorization", "x-api-key", "cookie")


def identify(scope: Mapping[str, Any], headers: Mapping[str, str]) -> str | None:
    """A name that outlives the refresh of a token, or None if nobody vouched for the caller."""
    if (token := scope.get(TOKEN_KEY)) is not None:
        issuer = token.claims.get("iss") if token.claims else None
        return f"{issuer}\n{token.client_id}\n{token.subject}"
    if (user := scope.get("user")) is None:
        return None
    if (key := user_id(user)) is not None:
        return f"user\n{key}"
    credential = next(filter(None, map(headers.get, _CREDENTIALS)), "")
    return blake2b(credential.encode(), digest_size=16).hexdigest()


def user_id(user: object) -> str | None:
    """The id of a user that the app's own middleware found, if it has a plain one."""
    if user is None:
        return None
    key = user.get("id") if isinstance(user, Mapping) else getattr(user, "id", user)
    return str(key) if isinstance(key, (str, int, UUID)) else None
