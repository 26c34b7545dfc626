"""Moorage, with its defaults."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from litestar import Litestar, get
from litestar.params import FromQuery

from app_kit.logs import AUDIT, JSONLines
from benchmarks.servers.work import ROWS, Row, Shape, Total, arguments, fillers, serve
from mcp_core import MCPPlugin, Prompt, Resource, Tool, mcp_options


@get("/add", opt=mcp_options(name="add_route"))
async def add(a: FromQuery[int], b: FromQuery[int]) -> Total:
    return Total(a + b)


@get("/rows", opt=mcp_options())
async def rows(count: FromQuery[int]) -> list[Row]:
    return ROWS[:count]


class AddTool(Tool):
    async def call(self, a: int, b: int) -> Total:
        return Total(a + b)


class SumTool(Tool):
    async def call(self, numbers: list[int]) -> Total:
        return Total(sum(numbers))


class StepTool(Tool):
    async def call(self, a: int, b: int) -> Total:
        await self.ctx.progress(1, 2)
        return Total(a + b)


class GreetPrompt(Prompt):
    async def call(self, who: str) -> str:
        return f"Greet {who}."


class Filler(Tool):
    async def call(self, query: str, limit: int = 10, archived: bool = False) -> Total:
        return Total(limit)


class Shelf(Resource):
    async def read(self, item: str) -> str:
        return f"Item {item}."


def create_app(shape: Shape, locales: Path) -> Litestar:
    classes: list[type[Any]] = [AddTool, SumTool, StepTool, GreetPrompt]
    texts = []
    for number, (name, text) in enumerate(fillers(shape.tools - 5)):
        own = {"name": name, "description": text, "toolbox": f"box{number // 20}"}
        classes.append(type(name, (Filler,), own))
        texts.append(f'msgid "{text}"\nmsgstr "En français : {text}"\n')
    (locales / "fr.po").write_text("\n".join(texts), encoding="utf-8")
    for number in range(shape.templates):
        classes.append(type(f"Shelf{number}", (Shelf,), {"uri": f"app://shelf{number}/{{item}}"}))
    auth, lifespans = None, []
    if shape.verifier:
        from benchmarks.servers import issuer  # its imports would count towards our memory

        auth, lifespans = issuer.protection(shape.verifier, os.environ)
    plugin = MCPPlugin(
        name="bench", auth=auth, primitives=classes, toolboxes=shape.toolboxes, locales=locales
    )
    return Litestar([add, rows], plugins=[plugin], lifespan=lifespans, logging_config=None)


if __name__ == "__main__":
    port, shape = arguments()
    if shape.audit:
        logging.getLogger(AUDIT).setLevel(logging.INFO)
        logging.getLogger(AUDIT).addHandler(JSONLines())
    with TemporaryDirectory() as folder:
        serve(create_app(shape, Path(folder)), port)
