"""Refusals, and the `WWW-Authenticate` header that tells a client what to do (RFC 6750)."""

import re
from collections.abc import Iterable

from litestar.exceptions import HTTPException, ImproperlyConfiguredException

_SCOPE = re.compile(r"[\x21\x23-\x5b\x5d-\x7e]+")


class ChallengeError(HTTPException):
    """A 401, 403 or 503 that reaches the client as that HTTP response, wherever it is raised."""

    status_code = 401


class InsufficientScopeError(HTTPException):
    """The caller's token lacks some of `needed`, which is all that the operation needs."""

    status_code = 403

    def __init__(self, needed: frozenset[str]) -> None:
        self.needed = scope_set(needed, "InsufficientScopeError")
        refusal = too_few_scopes(self.needed)
        super().__init__(detail=refusal.detail, headers=refusal.headers)

    def __reduce__(self) -> tuple[type, tuple[frozenset[str]]]:
        """So that it can be copied, or leave a process pool."""
        return type(self), (self.needed,)


def scope_set(scopes: Iterable[str], place: str) -> frozenset[str]:
    """The scopes, once each is known to be a name that can stand in a challenge."""
    if isinstance(scopes, str):
        raise ImproperlyConfiguredException(f"{place} takes a list: write {scopes.split()}.")
    names = list(scopes)
    for name in names:
        if not isinstance(name, str) or not _SCOPE.fullmatch(name):
            raise ImproperlyConfiguredException(
                f"{place}: {name!r} is not a scope. Give each scope as a string of its own, "
                "in ASCII with no space, quote or backslash."
            )
    return frozenset(names)


def sign_in(scopes: Iterable[str], metadata_url: str | None, fault: str | None) -> ChallengeError:
    """The 401. `fault` says what is wrong with the token; a request without one has none."""
    header = _header(
        error="invalid_token" if fault else None,
        error_description=fault,
        resource_metadata=metadata_url,
        scope=" ".join(sorted(scopes)),
    )
    return ChallengeError(detail=fault or "An access token is required.", headers=header)


def too_few_scopes(scopes: Iterable[str], metadata_url: str | None = None) -> ChallengeError:
    """The 403 that makes a client ask its user for more."""
    names = " ".join(sorted(scopes))
    header = _header(error="insufficient_scope", resource_metadata=metadata_url, scope=names)
    detail = f"This needs an access token with the scopes: {names}."
    return ChallengeError(detail=detail, status_code=403, headers=header)


def try_later() -> ChallengeError:
    """The 503. It has no challenge, so a client keeps its token."""
    detail = "The access token cannot be checked at the moment. Try again."
    return ChallengeError(detail=detail, status_code=503, headers={"Retry-After": "2"})


def _header(**parameters: str | None) -> dict[str, str]:
    text = ", ".join(f'{name}="{value}"' for name, value in parameters.items() if value)
    # The scheme needs at least one parameter.
    return {"WWW-Authenticate": "Bearer " + (text or 'realm="api"')}
