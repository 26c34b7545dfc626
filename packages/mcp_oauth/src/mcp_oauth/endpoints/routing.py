"""Turns an endpoint's function into a Litestar route, with its headers and its errors."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Literal

import msgspec
from authlib.oauth2 import OAuth2Error
from litestar import HttpMethod
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse

from mcp_oauth.authority import Authority
from mcp_oauth.clients.client import Client
from mcp_oauth.errors import UnavailableError
from mcp_oauth.forms import AnyRequest, address_of, read_form
from mcp_oauth.store import STORAGE_ERRORS

Endpoint = Callable[[Authority, AnyRequest], Awaitable[Mapping[str, object]]]

_NO_STORE = {"cache-control": "no-store", "pragma": "no-cache"}
# Any page may call: with no cookies in play, it can do nothing that a program could not.
_CORS = {
    "access-control-allow-origin": "*",
    "access-control-expose-headers": "Retry-After, WWW-Authenticate",
}
_PREFLIGHT = {
    "access-control-allow-origin": "*",
    "access-control-allow-headers": "Authorization, Content-Type, MCP-Protocol-Version, *",
    "access-control-max-age": "7200",
}

logger = logging.getLogger(__name__)


def json_route(
    authority: Authority,
    method: Literal["GET", "POST"],
    paths: list[str],
    endpoint: Endpoint,
    *,
    status: int = 200,
    max_age: int = 0,
    max_size: int | None = None,
    cors: bool = True,
) -> HTTPRouteHandler:
    """The route of an endpoint and, with `cors`, of its preflight. A body is a form by default."""
    shared = _CORS if cors else {}
    headers = {**shared, **({"cache-control": f"max-age={max_age}"} if max_age else _NO_STORE)}

    methods = [HttpMethod(method), HttpMethod.OPTIONS] if cors else [HttpMethod(method)]
    preflight = {**_PREFLIGHT, "access-control-allow-methods": method}

    async def respond(request: AnyRequest) -> ASGIResponse:
        if request.method == "OPTIONS":
            return ASGIResponse(status_code=204, headers=preflight)
        try:
            return _json(await endpoint(authority, request), status, headers)
        except OAuth2Error as error:
            return _refusal(error, shared)
        except STORAGE_ERRORS as error:
            return _refusal(unavailable(error), shared)

    limit = max_size or authority.config.max_form_size
    return HTTPRouteHandler(paths, http_method=methods, request_max_body_size=limit)(respond)


async def client_form(authority: Authority, request: AnyRequest) -> tuple[Client, dict[str, str]]:
    """A posted form, and the client that is proved to have sent it."""
    form = await read_form(request, authority.config.max_form_size)
    authorization = ", ".join(request.headers.getall("authorization", []))
    authenticate = authority.client_authentication.authenticate
    return await authenticate(form, authorization, address_of(request)), form


def unavailable(error: Exception) -> UnavailableError:
    """Log a storage failure, and give what the caller is told of it."""
    logger.error("The database failed: %r", getattr(error, "orig", error))
    return UnavailableError("The server cannot reach its storage. Try again.")


def _refusal(error: OAuth2Error, shared: Mapping[str, str]) -> ASGIResponse:
    headers = {**shared, **_NO_STORE}
    if error.status_code == 401:
        headers["www-authenticate"] = 'Basic realm="oauth"'
    if isinstance(error, UnavailableError):
        headers["retry-after"] = str(error.retry_after)
    return _json(dict(error.get_body()), error.status_code, headers)


def _json(body: Mapping[str, object], status: int, headers: dict[str, str]) -> ASGIResponse:
    return ASGIResponse(
        body=msgspec.json.encode(body),
        status_code=status,
        headers=headers,
        media_type="application/json",
    )
