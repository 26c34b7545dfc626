"""An app of many routes, each with types of its own: `PORT ROUTES plain` or `PORT ROUTES mcp`."""

import sys
from datetime import date
from typing import Any

from litestar import Litestar, get, post
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import defstruct

from benchmarks.servers.work import fillers, serve


def handler(number: int, name: str, text: str, opt: dict[str, Any]) -> HTTPRouteHandler:
    line: Any = defstruct(f"Line{number}", [("product", str), ("count", int)])
    fields = [("id", int), ("title", str), ("due", date | None), ("lines", list[line])]
    order: Any = defstruct(f"Order{number}", fields)

    async def read(id: FromPath[int], title: FromQuery[str] = "") -> order:
        return order(id, title, None, [])

    async def write(id: FromPath[int], data: JSONBody[order]) -> order:
        return data

    declare, function = (post, write) if number % 2 else (get, read)
    function.__name__, function.__doc__ = name, text
    return declare(f"/things{number}/{{id:int}}", opt=opt)(function)


port, count, kind = sys.argv[1:]
plugins, opt = [], {}
if kind == "mcp":
    from mcp_core import MCPPlugin, mcp_options  # the import is part of what is timed

    plugins, opt = [MCPPlugin(name="bench", auth=None, toolboxes=False)], mcp_options()
handlers = [handler(n, *texts, dict(opt)) for n, texts in enumerate(fillers(int(count)))]
serve(Litestar(handlers, plugins=plugins, logging_config=None), int(port))
