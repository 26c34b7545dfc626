"""What a client says of itself, in a registration or a metadata document (RFC 7591 section 2).

Real clients ask for more than any one server has, so what we lack is dropped and not refused.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec
from authlib.oauth2.rfc7591 import InvalidClientMetadataError, InvalidRedirectURIError
from joserfc import jwk
from joserfc.errors import JoseError

from mcp_oauth.clients import redirects
from mcp_oauth.clients.client import AUTH_METHODS, SECRET_METHODS, Details
from mcp_oauth.clients.fetch import is_fetchable
from mcp_oauth.names import display_name

MAX_REDIRECT_URIS = 20
MAX_KEYS = 10
USER_GRANTS = ("authorization_code", "refresh_token")


class _Metadata(msgspec.Struct):
    client_id: Any = None
    client_secret: Any = None
    client_name: str | None = None
    token_endpoint_auth_method: str | None = None
    grant_types: list[str] | None = None
    response_types: list[str] | None = None
    redirect_uris: list[str] | None = None
    jwks: dict[str, Any] | None = None
    jwks_uri: str | None = None


def from_registration(body: bytes, schemes: Collection[str]) -> Details:
    """The details of a client that registers itself."""
    metadata = _decode(body)
    method = metadata.token_endpoint_auth_method or "client_secret_basic"
    return _details(metadata, method, schemes, None)


def from_document(url: str, body: bytes, schemes: Collection[str]) -> Details:
    """The details in the client ID metadata document at `url`."""
    metadata = _decode(body)
    method = metadata.token_endpoint_auth_method or "none"
    if metadata.client_id != url:
        raise InvalidClientMetadataError("The document's client_id must equal its URL.")
    if method in SECRET_METHODS or metadata.client_secret is not None:
        raise InvalidClientMetadataError("A metadata document is public, so it can use no secret.")
    return _details(metadata, method, schemes, urlsplit(url).hostname)


def public_keys(jwks: object) -> dict[str, Any]:
    """The usable public keys of a JWK Set, as a JWK Set."""
    listed = jwks.get("keys") if isinstance(jwks, dict) else None
    usable = []
    for member in listed[:MAX_KEYS] if isinstance(listed, list) else ():
        if isinstance(member, dict) and _is_strong_public_key(member):
            with suppress(JoseError, ValueError, TypeError, KeyError):
                key = jwk.import_key(member)
                usable.append(key.as_dict(private=False))
    if not usable:
        raise InvalidClientMetadataError("The JWK Set holds no usable public key.")
    return {"keys": usable}


def _is_strong_public_key(member: dict[str, Any]) -> bool:
    if "d" in member or not all(isinstance(value, str | list | bool) for value in member.values()):
        return False
    if member.get("kty") == "RSA":  # 2048 to 8192 bits, with an exponent that is quick to verify
        return 342 <= len(str(member.get("n"))) <= 1367 and len(str(member.get("e"))) <= 6
    return member.get("kty") in ("EC", "OKP")


def _decode(body: bytes) -> _Metadata:
    try:
        return msgspec.json.decode(body.decode("utf-8-sig"), type=_Metadata)
    except msgspec.ValidationError as error:
        raise InvalidClientMetadataError(f"{error}.".replace("`", "'")) from None
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise InvalidClientMetadataError("The metadata must be a JSON object, in UTF-8.") from None


def _details(
    metadata: _Metadata, method: str, schemes: Collection[str], host: str | None
) -> Details:
    if method not in AUTH_METHODS:
        raise InvalidClientMetadataError(
            f"token_endpoint_auth_method must be one of {', '.join(AUTH_METHODS)}."
        )
    # A client that lists no grants still expects to stay signed in.
    grants = tuple(g for g in USER_GRANTS if g in (metadata.grant_types or USER_GRANTS))
    if "authorization_code" not in grants or "code" not in (metadata.response_types or ["code"]):
        raise InvalidClientMetadataError(
            "The client must use the authorization_code grant and the response type code."
        )
    listed = dict.fromkeys(metadata.redirect_uris or ())
    uris = tuple(uri for uri in listed if redirects.is_allowed(uri, schemes))
    if not 0 < len(uris) <= MAX_REDIRECT_URIS:
        raise InvalidRedirectURIError(
            f"Give 1 to {MAX_REDIRECT_URIS} redirect_uris with no fragment: on HTTPS, on loopback, "
            f"or in one of these schemes: {', '.join(schemes)}."
        )
    jwks = jwks_uri = None
    if method == "private_key_jwt":
        if metadata.jwks is not None:
            jwks = public_keys(metadata.jwks)
        elif is_fetchable(metadata.jwks_uri or ""):
            jwks_uri = metadata.jwks_uri
        else:
            raise InvalidClientMetadataError("private_key_jwt needs jwks, or an HTTPS jwks_uri.")
    name = display_name(metadata.client_name or "")
    return Details(
        client_name=name or display_name(host or redirects.destination(uris[0])),
        token_endpoint_auth_method=method,
        grant_types=grants,
        redirect_uris=uris,
        jwks=jwks,
        jwks_uri=jwks_uri,
    )
