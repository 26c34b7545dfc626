"""The documents that tell a client where to sign in (RFC 9728).

They are served in front of the app and not as routes. RFC 9728 puts them at the root of the
origin, where no route of a `Litestar(path=...)` can be, and they are public whatever middleware,
guards and CORS rules the app has.
"""

from collections.abc import Awaitable
from typing import Any

import msgspec
from litestar import Litestar
from litestar.enums import ScopeType
from litestar.response.base import ASGIResponse
from litestar.types import Receive, Scope, Send

from mcp_core.auth.config import OAuth
from mcp_core.auth.location import WELL_KNOWN, Location, trimmed

_METHODS = "GET, HEAD, OPTIONS"
_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": _METHODS,
    "Access-Control-Allow-Headers": "*",
    "Allow": _METHODS,
    "Cache-Control": "public, max-age=300",
    "X-Content-Type-Options": "nosniff",
}


def describe(oauth: OAuth) -> dict[str, Any]:
    """A document's fields, all but `resource`."""
    fields = {
        "authorization_servers": list(oauth.authorization_servers),
        "scopes_supported": sorted({*oauth.required_scopes, *oauth.default_scopes}),
        "bearer_methods_supported": ["header"],
        "resource_name": oauth.resource_name,
        "resource_documentation": oauth.resource_documentation,
    }
    return {name: value for name, value in fields.items() if value} | dict(oauth.extra_metadata)


class Documents:
    """Answers for the documents of one app, and hands every other request on to it."""

    def __init__(self, app: Litestar) -> None:
        self.resources: dict[Location, dict[str, Any]] = {}
        self.default: Location | None = None
        self._next = app.asgi_handler
        self._under_app = trimmed(app.path) + WELL_KNOWN

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        """Not a coroutine, so that other requests pay for one comparison and no frame."""
        may_be_ours = WELL_KNOWN in scope["path"]
        if may_be_ours and scope["type"] == ScopeType.HTTP and (body := self._find(scope)):
            return _response(scope["method"], body)(scope, receive, send)
        return self._next(scope, receive, send)

    def _find(self, scope: Scope) -> bytes | None:
        asked = trimmed(scope["path"].removeprefix(scope.get("root_path", "").rstrip("/")))
        for location in sorted(self.resources, key=lambda location: not location.is_fixed):
            for start in (self._under_app, WELL_KNOWN + location.public_prefix):
                if asked.startswith(start) and location.pattern.fullmatch(asked, len(start)):
                    return self._document(location, asked[len(start) :], scope)
        if self.default and asked == self._under_app:
            return self._document(self.default, self.default.template, scope)
        return None

    def _document(self, location: Location, path: str, scope: Scope) -> bytes:
        resource = location.resource_url(path, scope)
        return msgspec.json.encode({"resource": resource, **self.resources[location]})


def _response(method: str, body: bytes) -> ASGIResponse:
    if method == "GET":
        return ASGIResponse(body=body, headers=_HEADERS)
    if method == "HEAD":
        return ASGIResponse(content_length=len(body), headers=_HEADERS)
    return ASGIResponse(status_code=204 if method == "OPTIONS" else 405, headers=_HEADERS)
