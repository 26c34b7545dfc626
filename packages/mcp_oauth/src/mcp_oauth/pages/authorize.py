"""The authorization endpoint (RFC 6749 section 4.1.1), and its consent page."""

from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import AccessDeniedError, InvalidClientError
from litestar.response.base import ASGIResponse

from app_kit.audit import audit
from mcp_oauth.clients import redirects
from mcp_oauth.clients.client import Client
from mcp_oauth.config import User
from mcp_oauth.pages.visit import PageError, Visit
from mcp_oauth.resources import Target
from mcp_oauth.validation import check_authorization, requested_scopes, requested_target


@dataclass(frozen=True)
class _Request:
    """A valid request, and the user who is to answer it."""

    client: Client
    redirect_uri: str
    target: Target
    user: User
    scopes: tuple[str, ...]  # asked for, and allowed to the user
    withheld: tuple[str, ...]  # asked for, and not

    @property
    def is_grantable(self) -> bool:
        return bool(self.scopes) or not self.withheld


async def ask(visit: Visit) -> ASGIResponse:
    """Show who asks for what, unless the user has agreed to just that before."""
    request = await _read(visit)
    if isinstance(request, ASGIResponse):
        return request
    if await _is_remembered(visit, request):
        return await _allow(visit, request)
    client, redirect_uri = request.client, request.redirect_uri
    return visit.page(
        "consent.html",
        200 if request.is_grantable else 403,
        action=_here(visit),
        client=client.details.client_name,
        origin=client.origin,
        publisher=publisher(client.id),
        audience=request.target.audience,
        resource=request.target.resource,
        scopes=request.scopes,
        withheld=request.withheld,
        is_grantable=request.is_grantable,
        destination=redirects.destination(redirect_uri),
        is_local=redirects.is_local(redirect_uri),
    )


async def decide(visit: Visit) -> ASGIResponse:
    """Take the user's answer back to the client."""
    request = await _read(visit)
    if isinstance(request, ASGIResponse):
        return request
    if visit.form.get("decision") == "allow" and request.is_grantable:
        return await _allow(visit, request)
    audit("oauth.consent_refused", client=request.client.id, user=request.user.id)
    return _answer(visit, request.redirect_uri, dict(AccessDeniedError().get_body()))


def publisher(client_id: str) -> str | None:
    """The host that vouches for a client by serving its metadata document."""
    return urlsplit(client_id).netloc if client_id.startswith("https://") else None


async def _read(visit: Visit) -> _Request | ASGIResponse:
    """The request, or the redirect to the login page or to the client that ends it for now."""
    authority, query = visit.authority, visit.query
    client, redirect_uri = await _client_and_redirect(visit)
    try:
        check_authorization(authority.config.issuer, query, client)
        target = requested_target(authority.resources, query.get("resource"), client)
        asked = requested_scopes(target, query.get("scope"), client)
    except OAuth2Error as error:
        # Anyone can register a web site, so nobody is sent to one before signing in (RFC 9700
        # section 4.11.2).
        if (
            visit.user
            or client.origin in ("operator", "pinned")
            or redirects.is_local(redirect_uri)
        ):
            answer = {"error": error.error, "error_description": error.description}
            return _answer(visit, redirect_uri, answer)
        return visit.go_to("login", next=_here(visit))
    if visit.user is None:
        return visit.go_to("login", next=_here(visit))
    scopes = target.resource.allowed_scopes(asked, visit.user.scopes)
    withheld = tuple(scope for scope in asked if scope not in scopes)
    return _Request(client, redirect_uri, target, visit.user, scopes, withheld)


async def _client_and_redirect(visit: Visit) -> tuple[Client, str]:
    """Until both are known to be good, an error is a page and never a redirect."""
    try:
        client_id = visit.query.get("client_id", "")
        client = await visit.authority.clients.find(client_id, visit.address, meet=True)
    except InvalidClientError as error:
        raise PageError(400, "bad_client", f"invalid_client: {error.description}") from None
    if client is None:
        raise PageError(400, "unknown_client", "invalid_client: The client_id is not known.")
    uri = visit.query.get("redirect_uri") or client.get_default_redirect_uri() or ""
    schemes = visit.authority.config.redirect_schemes
    if not (client.check_redirect_uri(uri) and redirects.is_allowed(uri, schemes)):
        raise PageError(400, "bad_redirect", "invalid_request: The redirect_uri is not registered.")
    return client, uri


async def _is_remembered(visit: Visit, request: _Request) -> bool:
    client, redirect_uri = request.client, request.redirect_uri
    if client.is_public and redirects.is_local(redirect_uri):
        return False  # any program on the device could be asking under this client's name
    if "prompt" in visit.query or request.withheld:
        return False
    return any(
        (grant.audience, grant.redirect_uri) == (request.target.audience, redirect_uri)
        and set(request.scopes) <= set(grant.scope.split())
        for grant in await visit.authority.grants.connected(
            user_id=request.user.id, client_id=client.id
        )
    )


async def _allow(visit: Visit, request: _Request) -> ASGIResponse:
    code = await visit.authority.grants.create_code(
        client_id=request.client.id,
        user_id=request.user.id,
        audience=request.target.audience,
        scopes=request.scopes,
        redirect_uri=visit.query.get("redirect_uri"),
        code_challenge=visit.query["code_challenge"],
    )
    return _answer(visit, request.redirect_uri, {"code": code})


def _answer(visit: Visit, redirect_uri: str, answer: dict[str, str | None]) -> ASGIResponse:
    """Every answer carries the client's `state`, and our name against mix-ups (RFC 9207)."""
    answer |= {"state": visit.query.get("state"), "iss": visit.authority.config.issuer}
    query = urlencode({name: value for name, value in answer.items() if value})
    return visit.leave_for(f"{redirect_uri}{'&' if '?' in redirect_uri else '?'}{query}")


def _here(visit: Visit) -> str:
    return f"authorize?{urlencode(visit.query)}"
