"""The check that every request to a protected resource passes, whatever the verifier."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from time import monotonic, time
from traceback import format_exception
from typing import Any, Final

from litestar import Litestar
from litestar.connection import ASGIConnection
from mcp.server.auth.provider import AccessToken

from mcp_core.auth.cache import TokenCache
from mcp_core.auth.challenges import (
    ChallengeError,
    InsufficientScopeError,
    scope_set,
    sign_in,
    too_few_scopes,
    try_later,
)
from mcp_core.auth.config import OAuth
from mcp_core.auth.issuer import IssuerUnavailableError
from mcp_core.auth.location import Location, trimmed
from mcp_core.auth.metadata import Documents, describe

TOKEN_KEY: Final = "mcp_access_token"
MAX_TOKEN_LENGTH = 16_384

_GATES_KEY = "mcp_gates"
_VERIFIED_KEY = "mcp_verified_bearer"
_BEARER = re.compile(rf"[\x21-\x7e]{{1,{MAX_TOKEN_LENGTH}}}")
_INVALID = "The access token is not valid."
_EXPIRED = "The access token has expired."
_LOG_INTERVAL = 10.0

logger = logging.getLogger(__name__)

# Litestar's `Scope` is a closed TypedDict, which has no room for our keys.
AnyScope = Any


@dataclass(frozen=True, slots=True)
class _Admission:
    """What the verifier said of a token, and the caller that it made at one path."""

    bearer: str
    answer: dict[str, Any]
    path: str
    caller: AccessToken
    name: str
    expiry: float


class Gate:
    """Guards one endpoint. Both paths are without the app's own `Litestar(path=...)`.

    Args:
        oauth: The configuration, whose `resource` is the public URL of `main_path`.
        main_path: The path of the main endpoint.
        path: This endpoint's path template. Each path that fits it is an audience of its own.
    """

    def __init__(self, oauth: OAuth, main_path: str, path: str) -> None:
        self.oauth = oauth
        self.location = Location(oauth.resource, main_path, path)
        self._verifier = None if isinstance(oauth.verifier, str) else oauth.verifier
        self._required = frozenset(oauth.required_scopes)
        self._asked_at_first = self._required.union(oauth.default_scopes)
        self._aliases = frozenset(oauth.audiences if self.location.is_main else ())
        self._admitted = TokenCache[str, _Admission]()  # by Authorization header
        self._log_again_at = 0.0

    def publish(self, app: Litestar, *, default: bool = True) -> None:
        """Serve this endpoint's RFC 9728 document from `app`.

        The main endpoint's is also served at the bare well-known path, unless `default` is false.
        """
        if _GATES_KEY not in app.state:
            app.asgi_handler = documents = Documents(app)
            app.state[_GATES_KEY] = (documents, {})
        documents, gates = app.state[_GATES_KEY]
        documents.resources[self.location] = describe(self.oauth)
        gates[self.location.template] = self
        if default and self.location.is_main:
            documents.default = self.location

    async def admit(self, scope: AnyScope, authorization: str | None) -> None:
        """Put the verified caller in `scope`, or raise `ChallengeError`.

        The verifier is asked every time, since it alone knows how long its answer holds. What is
        skipped while the answer stays the same is checking it again.
        """
        if TOKEN_KEY in scope or self._verifier is None:
            self._admit_vouched(scope)
            return
        header = authorization or ""
        known = self._admitted.get(header)
        bearer = known.bearer if known else self._bearer(scope, header)
        try:
            answer = await self._verifier.verify_token(bearer)
        except ChallengeError:
            raise
        except Exception as error:
            self._log(error, bearer)
            raise try_later() from None
        if answer is None:
            raise self.sign_in(scope, _INVALID)
        path = self.location.path_of(scope)
        if known is None or known.answer != answer.__dict__ or known.path != path:
            caller = self._checked(scope, answer, self.oauth.allow_missing_audience)
            facts = answer.__dict__ | {"scopes": list(answer.scopes)}
            known = _Admission(bearer, facts, path, caller, _name(caller), _expiry(caller))
            self._admitted.keep(header, known)
        elif known.expiry <= time():
            raise self.sign_in(scope, _EXPIRED)
        scope[TOKEN_KEY] = scope["auth"] = known.caller
        scope["user"] = known.name
        scope[_VERIFIED_KEY] = bearer

    async def still_valid(self, scope: AnyScope) -> bool | None:
        """Whether an admitted request's token still grants all it did. None if nobody can tell."""
        caller: AccessToken | None = scope.get(TOKEN_KEY)
        if has_expired(caller):
            return False
        if caller is None or self._verifier is None or _VERIFIED_KEY not in scope:
            return True
        bearer = scope[_VERIFIED_KEY]
        try:
            answer = await self._verifier.verify_token(bearer)
        except ChallengeError as error:
            return None if error.status_code >= 500 else False
        except Exception as error:
            self._log(error, bearer)
            return None
        if answer is None or has_expired(answer):
            return False
        return set(caller.scopes).issubset(self.oauth.with_implied(answer.scopes))

    def challenge(self, scope: AnyScope, error: InsufficientScopeError) -> ChallengeError:
        """The step-up 403. It names the required scopes too: a new token needs them as well."""
        return too_few_scopes(self._required | error.needed, self._metadata_url(scope))

    def sign_in(
        self, scope: AnyScope, fault: str | None = None, scopes: Iterable[str] = ()
    ) -> ChallengeError:
        """The 401 that sends a client to this endpoint's document."""
        return sign_in(self._asked_at_first.union(scopes), self._metadata_url(scope), fault)

    def _admit_vouched(self, scope: AnyScope) -> None:
        """Only code in this process can fill the scope, so its token need state no audience."""
        if (token := scope.get(TOKEN_KEY)) is not None:
            caller = scope[TOKEN_KEY] = self._checked(scope, token, allow_missing_audience=True)
            scope["auth"] = caller
            scope.setdefault("user", _name(caller))
        elif self._verifier is not None:
            raise self.sign_in(scope)

    def _bearer(self, scope: AnyScope, header: str) -> str:
        scheme, _, bearer = header.strip().partition(" ")
        if scheme.lower() != "bearer":
            raise self.sign_in(scope)
        if not _BEARER.fullmatch(bearer := bearer.lstrip(" ")):
            raise self.sign_in(scope, _INVALID)
        return bearer

    def _checked(
        self, scope: AnyScope, token: AccessToken, allow_missing_audience: bool
    ) -> AccessToken:
        if has_expired(token):
            raise self.sign_in(scope, _EXPIRED)
        path = self.location.path_of(scope)
        resource = self.location.resource_url(path, scope)
        audiences = _audiences(token)
        if not audiences and not allow_missing_audience:
            raise self.sign_in(scope, "The access token states no audience.")
        if audiences and not any(self._is_ours(audience, path) for audience in audiences):
            raise self.sign_in(scope, "The access token was issued for another resource.")
        scopes = self.oauth.with_implied(token.scopes)
        if not self._required.issubset(scopes):
            raise too_few_scopes(self._required, self._metadata_url(scope))
        return token.model_copy(update={"scopes": scopes, "resource": resource})

    def _is_ours(self, audience: object, path: str) -> bool:
        if not isinstance(audience, str):
            return False
        if audience in self._aliases or (self.location.is_main and audience == self.oauth.resource):
            return True
        return self.location.is_named_by(audience, path)

    def _metadata_url(self, scope: AnyScope) -> str:
        return self.location.metadata_url(self.location.path_of(scope), scope)

    def _log(self, error: Exception, bearer: str) -> None:
        """Say why requests get 503: now and then, and without the token."""
        if monotonic() >= self._log_again_at:
            self._log_again_at = monotonic() + _LOG_INTERVAL
            expected = isinstance(error, IssuerUnavailableError)
            why = str(error) if expected else "".join(format_exception(error))
            logger.error("Access tokens cannot be checked: %s", why.replace(bearer, "[token]"))


def unauthorized(
    connection: ASGIConnection[Any, Any, Any, Any] | None = None,
    *,
    invalid_token: bool = False,
    scopes: Iterable[str] = (),
) -> ChallengeError:
    """The standard 401, for a guard, middleware or hook to raise.

    Args:
        connection: The request. If it is to a resource that has `OAuth`, the challenge points at
            that resource's document, and so the client can sign in.
        invalid_token: The request had a token, and it was refused.
        scopes: What the client should ask for.
    """
    fault = _INVALID if invalid_token else None
    scopes = scope_set(scopes, "unauthorized(scopes=...)")
    if connection is not None and (gate := gate_of(connection.scope)):
        return gate.sign_in(connection.scope, fault, scopes)
    return sign_in(scopes, None, fault)


def gate_of(scope: AnyScope) -> Gate | None:
    """The published gate of this request's endpoint, or else of the nearest path above it."""
    app = scope["litestar_app"]
    gates: dict[str, Gate] = app.state.get(_GATES_KEY, (None, {}))[1]
    path = trimmed(scope["path"].removeprefix(trimmed(app.path)))
    for gate in sorted(gates.values(), key=lambda gate: not gate.location.is_fixed):
        if gate.location.pattern.fullmatch(path):
            return gate
    above = [template for template in gates if path.startswith(f"{template}/")]
    return gates[max(above, key=len)] if above else None


def has_expired(token: AccessToken | None) -> bool:
    """False where there is no token, or it states no expiry."""
    return token is not None and _expiry(token) <= time()


def _audiences(token: AccessToken) -> list[object]:
    stated = (token.claims or {}).get("aud")
    audiences = [token.resource, *(stated if isinstance(stated, list | tuple) else [stated])]
    return [audience for audience in audiences if audience is not None]


def _expiry(token: AccessToken) -> float:
    return inf if token.expires_at is None else token.expires_at


def _name(token: AccessToken) -> str:
    return token.subject or token.client_id
