"""The server's metadata (RFC 8414) and its public keys (RFC 7517)."""

from mcp_oauth.authority import Authority
from mcp_oauth.clients.authentication import ASSERTION_ALGORITHMS
from mcp_oauth.clients.client import AUTH_METHODS
from mcp_oauth.clients.metadata import USER_GRANTS
from mcp_oauth.forms import AnyRequest


async def metadata(authority: Authority, request: AnyRequest) -> dict[str, object]:
    """Everything that a client needs to know, from the configuration alone."""
    config = authority.config
    document: dict[str, object] = {
        "issuer": config.issuer,
        "authorization_endpoint": config.url("authorize"),
        "jwks_uri": config.url("jwks"),
        "scopes_supported": authority.resources.scopes,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": [
            *USER_GRANTS,
            *(["client_credentials"] if config.operator_clients else []),
        ],
        "code_challenge_methods_supported": ["S256"],
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": config.metadata_documents,
    }
    for name, path, methods in (
        ("token", "token", AUTH_METHODS),
        ("revocation", "revoke", AUTH_METHODS),
        ("introspection", "introspect", [method for method in AUTH_METHODS if method != "none"]),
    ):
        document[f"{name}_endpoint"] = config.url(path)
        document[f"{name}_endpoint_auth_methods_supported"] = methods
        document[f"{name}_endpoint_auth_signing_alg_values_supported"] = ASSERTION_ALGORITHMS
    if config.registration:
        document["registration_endpoint"] = config.url("register")
    return document


async def jwks(authority: Authority, request: AnyRequest) -> dict[str, object]:
    """The keys that verify access tokens."""
    return {"keys": [row.public_jwk for row in await authority.keys.published()]}
