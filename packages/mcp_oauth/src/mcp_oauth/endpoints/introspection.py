"""Token introspection (RFC 7662)."""

from authlib.oauth2.rfc6749 import InvalidClientError, InvalidRequestError

from mcp_oauth.authority import Authority
from mcp_oauth.endpoints.routing import client_form
from mcp_oauth.forms import AnyRequest


async def introspect(authority: Authority, request: AnyRequest) -> dict[str, object]:
    """Describe an access token to its resource server, or to the client that holds it.

    A refresh token is never active here, so that no resource server can take one for access.
    """
    client, form = await client_form(authority, request)
    if client.is_public:
        raise InvalidClientError("Introspection needs client credentials.", status_code=401)
    if "token" not in form:
        raise InvalidRequestError("Missing 'token' in request.")
    token = await authority.tokens.find_access(form["token"])
    if token is None:
        return {"active": False}
    serves_it = client.details.introspects and client.may_use(token.resource.url)
    if not (serves_it or token.check_client(client)):
        return {"active": False}
    claims = authority.tokens.claims(
        token.grant, token.user, token.scopes, token.issued_at, token.expires_at
    )
    if token.user:
        claims["username"] = token.user.name
    return {"active": True, "token_type": "Bearer", **claims}
