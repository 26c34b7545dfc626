"""The official Python SDK and FastMCP, whose decorators are alike."""

from typing import Any

from benchmarks.servers.work import ROWS, Row, Shape, Total, fillers


def register(server: Any, context: Any, shape: Shape) -> None:
    """`context` is the library's `Context` class."""

    @server.tool()
    async def add(a: int, b: int) -> Total:
        return Total(a + b)

    @server.tool()
    async def rows(count: int) -> list[Row]:
        return ROWS[:count]

    @server.tool()
    async def step(a: int, b: int, ctx: context) -> Total:
        await ctx.report_progress(1, 2)
        return Total(a + b)

    @server.prompt()
    async def greet(who: str) -> str:
        return f"Greet {who}."

    async def filler(query: str, limit: int = 10, archived: bool = False) -> Total:
        return Total(limit)

    async def shelf(item: str) -> str:
        return f"Item {item}."

    for name, text in fillers(shape.tools - 3):
        server.tool(name=name, description=text)(filler)
    for number in range(shape.templates):
        server.resource(f"app://shelf{number}/{{item}}", name=f"shelf{number}")(shelf)
