"""Token revocation (RFC 7009)."""

from authlib.oauth2.rfc6749 import InvalidGrantError, InvalidRequestError

from mcp_oauth.authority import Authority
from mcp_oauth.endpoints.routing import client_form
from mcp_oauth.forms import AnyRequest


async def revoke(authority: Authority, request: AnyRequest) -> dict[str, object]:
    """A refresh token takes its whole grant with it. An access token goes alone."""
    client, form = await client_form(authority, request)
    if "token" not in form:
        raise InvalidRequestError("Missing 'token' in request.")
    row = await authority.tokens.find_stored(form["token"])
    if row is None:
        return {}
    if row.client_id != client.id:
        raise InvalidGrantError("The token was issued to another client.")
    if row.is_refresh:
        await authority.grants.revoke(
            "client request", grant_id=row.id, user_id=row.user_id, client_id=client.id
        )
    else:
        await authority.tokens.revoke_access(form["token"], row)
    return {}
