"""From a call to the ASGI scope of its in-process request."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from litestar import Litestar
from litestar.enums import ParamType
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.middleware.csrf import generate_csrf_token
from litestar.routes import HTTPRoute
from litestar.utils import normalize_path

from mcp_core.auth import TOKEN_KEY
from mcp_core.config import Config
from mcp_core.context import CONTEXT_KEY, RequestContext
from mcp_core.errors import ArgumentError
from mcp_core.routes.bodies import as_text
from mcp_core.routes.parameters import CREDENTIALS, FRAMING, Inputs

_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\xa0-\xff]*")
_is_plain = re.compile(r"[A-Za-z0-9_.~/-]*").fullmatch  # several times quicker than `quote`
_ASGI = {"version": "3.0", "spec_version": "2.3"}
_CALLER = ("user", "auth", TOKEN_KEY)


class PathError(ArgumentError):
    """The values for the path lead to no route, or to another one."""


class _Path:
    """One of a handler's paths."""

    def __init__(self, route: HTTPRoute, inputs: Inputs) -> None:
        names = {p.wire_name: p.name for p in inputs.parameters if p.where is ParamType.PATH}
        self.route = route
        self.arguments = {names[name] for name in route.path_parameters if name in names}
        self.segments = [each if isinstance(each, str) else "" for each in route.path_components]
        self.slots = [
            (index, names.get(each.name), each.type is Path)
            for index, each in enumerate(route.path_components)
            if not isinstance(each, str)
        ]

    def fill(self, ctx: RequestContext, values: Mapping[str, Any]) -> str:
        segments = self.segments.copy()
        for index, name, takes_slashes in self.slots:
            if name is None:  # the endpoint's path starts as the route's does
                segments[index] = ctx.scope["path"].split("/")[index + 1]
            elif type(value := values[name]) is int:
                segments[index] = str(value)
            else:
                segments[index] = _segment(name, as_text(value), takes_slashes)
        return "/" + "/".join(segments)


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
        self._app = app
        self._handler = handler
        self._method = method
        self._body = inputs.body
        self._url_length = config.limits.route_url_length
        self._paths = sorted((_Path(each, inputs) for each in routes), key=_specificity)
        self._in_paths = set().union(*(path.arguments for path in self._paths))
        by_place = [(each.where, each.name, each.wire_name) for each in inputs.parameters]
        self._query = [(n, f"{quote(w, '')}=") for at, n, w in by_place if at is ParamType.QUERY]
        self._headers = [(n, w.lower()) for at, n, w in by_place if at is ParamType.HEADER]

        # A header that the route declares comes from the MCP request if that has it, so that no
        # argument can replace what a gateway has set.
        declared = {name for name in inputs.headers - CREDENTIALS if not name.startswith(FRAMING)}
        names = {"host", "accept-language", *map(str.lower, config.forward_headers), *declared}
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
        self._forwarded = [(name, name.encode()) for name in sorted(names)]

    def make(self, ctx: RequestContext, values: Mapping[str, Any]) -> tuple[dict[str, Any], bytes]:
        """The scope and the body. Raises `ArgumentError`."""
        outer: Mapping[str, Any] = ctx.scope
        headers = self._headers_for(ctx, values)
        body = b""
        if self._body is not None and ("data" in values or self._body.null_if_absent):
            body, content_type = self._body.encode(values.get("data"))
            headers += (b"content-type", content_type), (b"content-length", b"%d" % len(body))
        root = outer.get("root_path", "")
        path = root + self._path(ctx, values)
        query = self._query_string(values) if self._query else b""
        if len(path) + len(query) > self._url_length:
            raise self._too_long()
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

    def _path(self, ctx: RequestContext, values: Mapping[str, Any]) -> str:
        chosen = self._paths[0] if len(self._paths) == 1 else self._choose(values)
        if not chosen.slots:
            return chosen.route.path
        path = chosen.fill(ctx, values)
        if len(path) > self._url_length:
            raise self._too_long()
        try:
            found = self._app.asgi_router.handle_routing(path=path, method=self._method)
        except (HTTPException, ArithmeticError):  # Decimal's way to refuse a text
            found = None
        if found is None or found[1] is not self._handler or found[4] != chosen.route.path_format:
            names = " or ".join(sorted(chosen.arguments))
            raise PathError(
                f"Invalid arguments. {names}: the value is not of the right form, "
                "or is a word that this path reserves."
            )
        return path

    def _too_long(self) -> ArgumentError:
        """Litestar caches what it parses, and counts on the HTTP server to keep that short."""
        return ArgumentError(
            f"Invalid arguments. Apart from `data`, they are over {self._url_length} "
            "characters together (Limits.route_url_length)."
        )

    def _choose(self, values: Mapping[str, Any]) -> _Path:
        given = {name for name in self._in_paths if values.get(name) is not None}
        for path in self._paths:
            if path.arguments == given:
                return path
        ways = "; ".join(" and ".join(sorted(each.arguments)) or "none" for each in self._paths)
        raise PathError(f"Invalid arguments. Give one of these sets of them: {ways}.")

    def _query_string(self, values: Mapping[str, Any]) -> bytes:
        pairs = []
        for name, prefix in self._query:
            value = values.get(name)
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
        for name, encoded in self._forwarded:
            if name in sent:
                headers.append((encoded, sent[name].encode("latin-1")))
        for argument, name in self._headers:
            if name not in sent and (value := values.get(argument)) is not None:
                if not _HEADER_VALUE.fullmatch(text := as_text(value)):
                    problem = "a header holds one line of Latin-1 text"
                    raise ArgumentError(f"Invalid arguments. {argument}: {problem}.")
                headers.append((name.encode(), text.encode("latin-1")))
        return headers


def _specificity(path: _Path) -> tuple[int, str]:
    return len(path.route.path), path.route.path


def _segment(name: str, text: str, takes_slashes: bool) -> str:
    """Only what could also arrive over HTTP, where a slash parts segments and dots are resolved."""
    if takes_slashes:
        text = normalize_path(text)[1:]
    parts = text.split("/")
    if not text or "." in parts or ".." in parts:
        raise PathError(f"Invalid arguments. {name}: it cannot be empty, `.` or `..`.")
    if len(parts) > 1 and not takes_slashes:
        raise PathError(f"Invalid arguments. {name}: it cannot hold a slash.")
    return text
