"""Signing in through an OpenID Connect provider, with Authlib's client."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc.errors import JoseError
from litestar.response.base import ASGIResponse
from sqlalchemy import delete, insert

from app_kit.audit import audit
from mcp_oauth.authority import Authority
from mcp_oauth.config import Admission, OpenIDProvider
from mcp_oauth.credentials import derive, digest, new_credential
from mcp_oauth.errors import TooManyRequestsError
from mcp_oauth.models import pending_logins
from mcp_oauth.pages.visit import PageError, Visit
from mcp_oauth.store import now

LOGIN_LIFETIME = 900
_TIMEOUT = 15.0

# Besides its own errors, Authlib lets through what an answer of the wrong shape causes.
_FAILURES = (
    *(AuthlibBaseError, JoseError, httpx2.HTTPError, httpx2.InvalidURL, TimeoutError),
    *(ValueError, KeyError, TypeError, AttributeError, RuntimeError),
)


class _Client(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client


class Upstream:
    """One provider. The nonce and PKCE verifier derive from the browser's cookie and `state`."""

    def __init__(self, provider: OpenIDProvider, authority: Authority) -> None:
        self.callback = f"login/{provider.id}/callback"
        self._provider = provider
        self._authority = authority
        self._redirect_uri = authority.config.url(self.callback)
        self._client = _Client(
            FrameworkIntegration(provider.id),
            client_id=provider.client_id,
            client_secret=provider.client_secret,
            issuer=provider.issuer,
            server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
            # Loading the certificates for each request would hold up the event loop.
            client_kwargs={"verify": httpx2.create_ssl_context()},
        )

    async def leave(self, visit: Visit) -> ASGIResponse:
        """Send the browser to the provider."""
        rate = self._authority.config.login_rate_per_address
        if wait := await self._authority.rates.hit(rate, "oauth upstream", visit.address):
            raise TooManyRequestsError(f"{rate} sign-ins", wait)
        state = new_credential()
        verifier = self._secret(visit, state, "verifier")
        try:
            async with asyncio.timeout(_TIMEOUT):
                started = await self._client.create_authorization_url(
                    self._redirect_uri,
                    scope=" ".join(self._provider.scopes),
                    state=state,
                    nonce=self._secret(visit, state, "nonce"),
                    code_challenge=create_s256_code_challenge(verifier),
                    code_challenge_method="S256",
                )
        except _FAILURES as error:
            raise self._failure(visit, error) from None
        await self._authority.store.write(
            insert(pending_logins).values(
                state_hash=digest(self._secret(visit, state, "row")),
                next=visit.next,
                expires_at=now() + LOGIN_LIFETIME,
            )
        )
        return visit.leave_for(started["url"])

    async def come_back(self, visit: Visit) -> ASGIResponse:
        """Sign in whom the provider vouches for, if a rule admits them."""
        provider, users = self._provider, self._authority.users
        state = visit.query.get("state", "")
        next_page = await self._claim(visit, state)
        if visit.query.get("error") == "access_denied":
            return visit.go_to("login", next=next_page, notice="cancelled")
        try:
            async with asyncio.timeout(_TIMEOUT):
                claims = await self._claims(visit, state)
        except _FAILURES as error:
            raise self._failure(visit, error) from None
        subject, user = claims["sub"], None
        if rules := [rule for rule in provider.admit if _admits(rule, claims)]:
            user = await users.admit(provider.issuer, subject, _name(claims), _scopes(rules))
        else:
            await users.turn_away(provider.issuer, subject)
        if user is None:
            audit(
                "oauth.not_admitted", provider=provider.id, subject=subject, address=visit.address
            )
            raise PageError(403, "not_admitted")
        await visit.sign_in(user, provider.id)
        return visit.go_to(next_page)

    async def _claim(self, visit: Visit, state: str) -> str:
        """End the sign-in that this browser began with this provider, and give its next page."""
        claim = delete(pending_logins).where(
            pending_logins.c.state_hash == digest(self._secret(visit, state, "row")),
            pending_logins.c.expires_at > now(),
        )
        async with self._authority.store.transaction() as connection:
            next_page: str | None = await connection.scalar(claim.returning(pending_logins.c.next))
        if next_page is None:
            raise PageError(400, "stale_form")
        return next_page

    async def _claims(self, visit: Visit, state: str) -> dict[str, Any]:
        client, issuer = self._client, self._provider.issuer
        if visit.query.get("iss", issuer) != issuer or "code" not in visit.query:
            raise ValueError(visit.query.get("error", "The answer is not this provider's code"))
        metadata = await client.load_server_metadata()
        if self._provider.client_secret:
            methods = metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
            if "client_secret_basic" not in methods:
                client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        token = await client.fetch_access_token(
            self._redirect_uri,
            code=visit.query["code"],
            code_verifier=self._secret(visit, state, "verifier"),
        )
        identity = await client.parse_id_token(token, self._secret(visit, state, "nonce"))
        subject = identity and identity["sub"]
        if identity is None or not (isinstance(subject, str) and subject.isprintable() and subject):
            raise ValueError("There is no ID token with a subject")
        wanted = {"email", "email_verified"}.union(*(rule.claims for rule in self._provider.admit))
        if wanted <= identity.keys() or "userinfo_endpoint" not in metadata:
            return dict(identity)
        token["userinfo"] = identity  # Authlib then checks that both name the same subject
        more = await client.userinfo(token=token)
        # An address and its proof must come from the same answer.
        source = more if "email" in more else identity
        return {**more, **identity} | {key: source.get(key) for key in ("email", "email_verified")}

    def _secret(self, visit: Visit, state: str, purpose: str) -> str:
        return derive(visit.cookie, f"{purpose} {self._provider.id} {state}")

    def _failure(self, visit: Visit, error: Exception) -> PageError:
        reason = f"{type(error).__name__}: {error}"[:200]
        provider = self._provider.id
        audit("oauth.provider_failed", provider=provider, reason=reason, address=visit.address)
        return PageError(502, "provider_failed")


def _admits(rule: Admission, claims: Mapping[str, Any]) -> bool:
    if rule.email:
        email, wanted = _verified_email(claims).lower(), rule.email.lower()
        if wanted not in (email, email[email.rfind("@") :]):
            return False
    return all(_has(claims.get(name), value) for name, value in rule.claims.items())


def _has(claim: object, value: object) -> bool:
    members = claim if isinstance(claim, list) else [claim]
    return any(type(member) is type(value) and member == value for member in members)


def _verified_email(claims: Mapping[str, Any]) -> str:
    email, verified = claims.get("email"), claims.get("email_verified")
    # ASCII only, since other letters can have an ASCII one as their lower case.
    is_good = (
        isinstance(email, str) and email.isascii() and (verified is True or verified == "true")
    )
    return str(email) if is_good else ""


def _name(claims: Mapping[str, Any]) -> str:
    names = (_verified_email(claims), *map(claims.get, ("preferred_username", "name", "sub")))
    return next(name for name in names if name and isinstance(name, str))


def _scopes(rules: Sequence[Admission]) -> set[str] | None:
    if any(rule.scopes is None for rule in rules):
        return None
    return {scope for rule in rules for scope in rule.scopes or ()}
