"""One call of a route: its request goes through the whole app, and its response comes back."""

from collections.abc import Mapping
from typing import Any

import msgspec
from litestar import Litestar
from litestar.handlers import HTTPRouteHandler

from mcp_core.config import Config
from mcp_core.context import RequestContext
from mcp_core.live.spool import Spool
from mcp_core.options import Options
from mcp_core.routes.background import Background
from mcp_core.routes.content import Kind, decompress, kind_of
from mcp_core.routes.exchange import Exchange
from mcp_core.routes.failures import check_outcome
from mcp_core.routes.paths import PathError
from mcp_core.routes.requests import RequestMaker
from mcp_core.routes.unwinding import note_generators

_JSON = Kind("application/json", "json")


class Answer(msgspec.Struct):
    """A response that is no failure. Its content is in `spool` if it has one, or else `body`."""

    status: int
    kind: Kind
    body: bytes
    size: int
    notes: list[str]
    """The headers that the model may see, a line each."""
    spool: Spool | None = None


class Call:
    def __init__(
        self,
        app: Litestar,
        config: Config,
        handler: HTTPRouteHandler,
        options: Options,
        maker: RequestMaker,
    ) -> None:
        self._app = app
        self._handler = handler
        self._make = maker.make
        self._limit = options.max_bytes
        self._spools = options.long_running
        self._shown = {name.lower().encode(): name for name in config.result_headers}
        self._background = Background.of(app, handler)
        note_generators(handler)

    async def exchange(self, ctx: RequestContext, values: Mapping[str, Any]) -> Exchange:
        scope, body = self._make(ctx, values)
        exchange = Exchange(body, self._limit)
        if self._spools:
            exchange.spools_for = ctx
        if self._background is None:
            await exchange.run(self._app, scope)
        else:
            await self._background.run(exchange, scope)
        if "route_handler" not in scope and exchange.error is None:  # as for OAuth's metadata
            raise PathError("Invalid arguments. The path that they make is reserved.")
        return exchange

    def answer(self, exchange: Exchange) -> Answer:
        """Raises for a refusal and for a crash."""
        status, size, body = exchange.status, exchange.size, b"".join(exchange.chunks)
        content_type, notes = b"", []
        for name, value in exchange.headers:
            name = name.lower()
            if name == b"content-type":
                content_type = value
            elif name == b"content-encoding" and exchange.spool is None:
                body = decompress(body, value, self._limit)
                size = max(size, len(body))
            elif name in self._shown or (name == b"location" and 300 <= status < 400):
                notes.append(f"{self._shown.get(name, 'Location')}: {value.decode('latin-1')}")
        if exchange.error is not None or not 200 <= status < 400:
            check_outcome(exchange, self._handler, body)
        kind = kind_of(content_type)
        if kind.form == "msgpack" and body and size <= self._limit and exchange.spool is None:
            kind, body = _JSON, msgspec.json.encode(msgspec.msgpack.decode(body))
        return Answer(status, kind, body, size, notes, exchange.spool)
