"""The token endpoint (RFC 6749 section 3.2).

A credential is spent only by a request that is right in every other way. So a mistake consumes
nothing, and only someone who could have used a credential can revoke a grant by replaying it.
"""

from typing import NoReturn

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import (
    InvalidGrantError,
    InvalidRequestError,
    UnsupportedGrantTypeError,
)

from app_kit.audit import audit
from mcp_oauth.authority import Authority
from mcp_oauth.clients.client import Client
from mcp_oauth.endpoints.routing import client_form
from mcp_oauth.errors import InvalidTargetError
from mcp_oauth.forms import AnyRequest
from mcp_oauth.grants import Grant
from mcp_oauth.resources import Target
from mcp_oauth.tokens import Reply
from mcp_oauth.validation import (
    check_token_request,
    listed_scopes,
    requested_scopes,
    requested_target,
)

_WITHDRAWN = "The user or a granted scope is no longer allowed. Sign in again."


async def token(authority: Authority, request: AnyRequest) -> Reply:
    """Exchange a code, a refresh token or a client's own credentials for tokens."""
    client, form = await client_form(authority, request)
    try:
        return await _exchange(authority, client, form)
    except OAuth2Error as error:
        audit("oauth.token_refused", client=client.id, error=error.error, reason=error.description)
        raise


async def _exchange(authority: Authority, client: Client, form: dict[str, str]) -> Reply:
    match form.get("grant_type"):
        case "authorization_code":
            return await _redeem(authority, client, form)
        case "refresh_token":
            return await _refresh(authority, client, form)
        case "client_credentials":
            return await _issue_to_client(authority, client, form)
        case None:
            raise InvalidRequestError("Missing 'grant_type' in request.")
        case other:
            raise UnsupportedGrantTypeError(other)


async def _redeem(authority: Authority, client: Client, form: dict[str, str]) -> Reply:
    code = await authority.grants.find_code(form.get("code", ""), client.id)
    check_token_request(authority.config.issuer, form, client, code)
    assert code is not None
    grant = code.grant
    assert grant.user_id is not None
    resource = _same_target(authority, form, grant).resource
    user = await authority.users.get(grant.user_id)
    if user is None or not set(grant.scopes) <= set(resource.allowed_scopes(user.scopes)):
        raise InvalidGrantError(_WITHDRAWN)
    refreshable = client.check_grant_type("refresh_token")
    reply = await authority.tokens.redeem(grant, user, refreshable=refreshable)
    return reply or await _revoke(authority, grant, "code replayed")


async def _refresh(authority: Authority, client: Client, form: dict[str, str]) -> Reply:
    refresh_token = form.get("refresh_token", "")
    old = await authority.tokens.find_refresh(refresh_token)
    narrowed = listed_scopes(form.get("scope"))
    form["scope"] = " ".join(narrowed)
    check_token_request(authority.config.issuer, form, client, old)
    assert old is not None
    _same_target(authority, form, old.grant)
    scopes = tuple(scope for scope in old.grant.scopes if not narrowed or scope in narrowed)
    if not old.allows(scopes):
        raise InvalidGrantError(_WITHDRAWN)
    reply = await authority.tokens.rotate(refresh_token, old, scopes)
    return reply or await _revoke(authority, old.grant, "refresh token reused")


async def _issue_to_client(authority: Authority, client: Client, form: dict[str, str]) -> Reply:
    check_token_request(authority.config.issuer, form, client, None)
    target = requested_target(authority.resources, form.get("resource"), client)
    scope = form.get("scope") or " ".join(client.details.scopes or ())
    scopes = requested_scopes(target, scope, client)
    lifetime = authority.config.access_token_lifetime
    return await authority.tokens.issue(client.id, None, target.audience, scopes, lifetime)


def _same_target(authority: Authority, form: dict[str, str], grant: Grant) -> Target:
    granted = authority.resources.find(grant.audience)
    if granted is None:
        raise InvalidGrantError("The resource of this grant is gone.")
    named = authority.resources.find(form.get("resource", grant.audience))
    if named is None or named.audience != granted.audience:
        raise InvalidTargetError("The resource is not the one that was granted.")
    return granted


async def _revoke(authority: Authority, grant: Grant, reason: str) -> NoReturn:
    await authority.grants.revoke(
        reason, grant_id=grant.id, user_id=grant.user_id, client_id=grant.client_id
    )
    raise InvalidGrantError("This was used before, so its grant is revoked. Sign in again.")
