"""Dynamic client registration (RFC 7591)."""

from mcp_oauth.authority import Authority
from mcp_oauth.clients.metadata import from_registration
from mcp_oauth.errors import TooManyRequestsError
from mcp_oauth.forms import AnyRequest, address_of, read_body
from mcp_oauth.store import now


async def register(authority: Authority, request: AnyRequest) -> dict[str, object]:
    """Make a client, and tell it what was kept of its metadata.

    A registered `scope` is not kept: clients register with the least, and step up later.
    """
    config, address = authority.config, address_of(request)
    if wait := await authority.rates.hit(config.registration_rate, "oauth register", address):
        raise TooManyRequestsError(f"{config.registration_rate} registrations", wait)
    body = await read_body(request, config.max_metadata_size, "OAUTH_MAX_METADATA_SIZE")
    details = from_registration(body, config.redirect_schemes)
    client, secret = await authority.clients.register(details, address)
    reply = {
        "client_id": client.id,
        "client_id_issued_at": now(),
        "client_secret": secret,
        "client_secret_expires_at": 0 if secret else None,
        "client_name": details.client_name,
        "token_endpoint_auth_method": details.token_endpoint_auth_method,
        "grant_types": details.grant_types,
        "response_types": ["code"],
        "redirect_uris": details.redirect_uris,
        "jwks": details.jwks,
        "jwks_uri": details.jwks_uri,
    }
    return {name: value for name, value in reply.items() if value is not None}
