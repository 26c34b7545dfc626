"""Reading what a request carries: bounded, and with one meaning only."""

import re
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import parse_qsl

from authlib.oauth2.rfc6749 import InvalidRequestError
from litestar import Request
from litestar.exceptions import InternalServerException
from litestar.exceptions.http_exceptions import RequestEntityTooLarge

AnyRequest = Request[Any, Any, Any]

MAX_FIELDS = 100
_FORM_SETTING = "OAUTH_MAX_FORM_SIZE"
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


async def read_body(request: AnyRequest, limit: int, setting: str) -> bytes:
    """The body. Give its route the same `limit`, which is where Litestar stops reading."""
    try:
        return await request.body()
    except RequestEntityTooLarge:
        raise _too_large(limit, setting) from None
    except InternalServerException:  # Litestar's name for a client that has gone
        raise InvalidRequestError("The request is incomplete.") from None


async def read_form(request: AnyRequest, limit: int) -> dict[str, str]:
    """The fields of a posted form."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/x-www-form-urlencoded":
        raise InvalidRequestError("Send a form, as application/x-www-form-urlencoded.")
    return _parameters(await read_body(request, limit, _FORM_SETTING))


def read_query(request: AnyRequest, limit: int) -> dict[str, str]:
    """The parameters in the URL."""
    query = request.scope["query_string"]
    if len(query) > limit:
        raise _too_large(limit, _FORM_SETTING, status_code=414)
    return _parameters(query)


def address_of(request: AnyRequest) -> str:
    """Whom a rate is counted against. One IPv6 subscriber has a whole /64."""
    host = client[0] if (client := request.scope.get("client")) else ""
    if ":" not in host:
        return host
    try:
        mapped = getattr(ip_address(host), "ipv4_mapped", None)
        return str(mapped or ip_network((host, 64), strict=False))
    except ValueError:
        return host


def _parameters(encoded: bytes) -> dict[str, str]:
    """RFC 6749 section 3.1: an empty parameter counts as absent, and none may be repeated."""
    try:
        pairs = parse_qsl(encoded.decode(), errors="strict", max_num_fields=MAX_FIELDS)
    except ValueError:
        raise InvalidRequestError(f"Send at most {MAX_FIELDS} parameters, in UTF-8.") from None
    parameters = dict(pairs)
    if len(parameters) < len(pairs):
        raise InvalidRequestError("A parameter is repeated.")
    if _CONTROL.search("".join(parameters.values())):
        raise InvalidRequestError("A parameter holds a control character.")
    return parameters


def _too_large(limit: int, setting: str, status_code: int = 413) -> InvalidRequestError:
    description = f"The request is over the size limit of {limit} bytes ({setting})."
    return InvalidRequestError(description, status_code=status_code)
