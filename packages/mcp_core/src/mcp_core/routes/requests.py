"""From a call to the ASGI scope of its in-process request."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from litestar import Litestar
from litestar.enums import ParamType
from litestar.handlers import HTTPRouteHandler
from litestar.middleware.csrf import generate_csrf_token
from litestar.routes import HTTPRoute

from mcp_core.auth import TOKEN_KEY
from mcp_core.config import Config
from mcp_core.context import CONTEXT_KEY, RequestContext
from mcp_core.errors import ArgumentError
from mcp_core.routes.bodies import as_text
from mcp_core.routes.parameters import CREDENTIALS, FRAMING, Inputs
from mcp_core.routes.paths import Paths

_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\xa0-\xff]*")
_is_plain = re.compile(r"[A-Za-z0-9_.~/-]*").fullmatch  # several times quicker than `quote`
_ASGI = {"version": "3.0", "spec_version": "2.3"}
_CALLER = ("user", "auth", TOKEN_KEY)
# Without a proxy's headers, a guard that goes by them would take the caller for the proxy.
_ALWAYS_FORWARDED = (
    *("host", "accept-language", "forwarded", "x-real-ip"),
    *("x-forwarded-for", "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto"),
)


class RequestMaker:
    """Makes the requests of one handler and verb. All that it can, it works out once."""

    def __init__(
        self,
        app: Litestar,
        config: Config,
        handler: HTTPRouteHandler,
        method: str,
        routes: Sequence[HTTPRoute],
        inputs: Inputs,
        accept: str,
    ) -> None:
        self._method = method
        self._body = inputs.body
        self._url_length = config.limits.route_url_length
        self._paths = Paths(app, handler, method, routes, inputs)
        by_place = [(each.where, each.name, each.wire_name) for each in inputs.parameters]
        self._query = [(n, f"{quote(w, '')}=") for at, n, w in by_place if at is ParamType.QUERY]
        self._headers = [(n, w.lower()) for at, n, w in by_place if at is ParamType.HEADER]

        # A header that the route declares comes from the MCP request if that has it, so that no
        # argument can replace what a gateway has set.
        declared = {name for name in inputs.headers - CREDENTIALS if not name.startswith(FRAMING)}
        names = {*_ALWAYS_FORWARDED, *map(str.lower, config.forward_headers), *declared}
        self._fixed = [(b"accept", accept.encode())]
        self._csrf_cookie = None
        if (csrf := app.csrf_config) and method not in csrf.safe_methods:
            # The endpoint has checked the origin, which is what this token stands for.
            token = generate_csrf_token(csrf.secret)
            self._fixed.append((csrf.header_name.lower().encode(), token.encode()))
            self._csrf_cookie = f"{csrf.cookie_name}={token}"
        self._forwards_cookies = "cookie" in names
        names |= {"cookie"} if self._csrf_cookie else set()
        names -= {name.decode() for name, _ in self._fixed}
        self._forwarded = {name: name.encode() for name in names}

    def make(self, ctx: RequestContext, values: Mapping[str, Any]) -> tuple[dict[str, Any], bytes]:
        """The scope and the body. Raises `ArgumentError`."""
        outer: Mapping[str, Any] = ctx.scope
        headers = self._headers_for(ctx, values)
        body = b""
        if self._body is not None and ("data" in values or self._body.null_if_absent):
            body, content_type = self._body.encode(values.get("data"))
            headers += (b"content-type", content_type), (b"content-length", b"%d" % len(body))
        root = outer.get("root_path", "")
        path = root + (self._paths.fixed or self._paths.make(ctx, values, self._url_length))
        query = self._query_string(values) if self._query else b""
        if len(path) + len(query) > self._url_length:
            # Litestar caches what it parses, and counts on the HTTP server to keep that short.
            raise ArgumentError(
                f"Invalid arguments. Apart from `data`, they are over {self._url_length} "
                "characters together (Limits.route_url_length)."
            )
        scope = {
            "type": "http",
            "asgi": _ASGI,
            "http_version": "1.1",
            "method": self._method,
            "scheme": outer.get("scheme", "http"),
            "server": outer.get("server"),
            "client": outer.get("client"),
            "root_path": root,
            "path": path,
            "raw_path": (path if _is_plain(path) else quote(path)).encode(),
            "query_string": query,
            "headers": headers,
            "state": {},
            CONTEXT_KEY: ctx,
        }
        for key in _CALLER:
            if key in outer:
                scope[key] = outer[key]
        return scope, body

    def _query_string(self, values: Mapping[str, Any]) -> bytes:
        pairs = []
        for name, prefix in self._query:
            value = values.get(name)
            if type(value) is int:
                pairs.append(f"{prefix}{value}")
                continue
            for item in value if type(value) is list else (value,):
                if item is not None:
                    text = item if type(item) is str else as_text(item)
                    pairs.append(prefix + (text if _is_plain(text) else quote(text)))
        return "&".join(pairs).encode()

    def _headers_for(
        self, ctx: RequestContext, values: Mapping[str, Any]
    ) -> list[tuple[bytes, bytes]]:
        sent = ctx.headers
        if ctx.chosen_locale is not None:
            sent = {**sent, "accept-language": ctx.locale}
        if self._csrf_cookie is not None:
            own = sent.get("cookie") if self._forwards_cookies else None
            sent = {**sent, "cookie": f"{own}; {self._csrf_cookie}" if own else self._csrf_cookie}
        headers = self._fixed.copy()
        for name in self._forwarded.keys() & sent.keys():
            headers.append((self._forwarded[name], sent[name].encode("latin-1")))
        for argument, name in self._headers:
            if name not in sent and (value := values.get(argument)) is not None:
                if not _HEADER_VALUE.fullmatch(text := as_text(value)):
                    problem = "a header holds one line of Latin-1 text"
                    raise ArgumentError(f"Invalid arguments. {argument}: {problem}.")
                headers.append((name.encode(), text.encode("latin-1")))
        return headers
