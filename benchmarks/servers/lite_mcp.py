"""litestar-mcp, with the whole list on one page."""

from litestar import Litestar, get
from litestar.params import FromPath, FromQuery
from litestar_mcp import LitestarMCP, MCPConfig, get_mcp_request_context, mcp_prompt

from benchmarks.servers.work import ROWS, Row, Total, arguments, fillers, serve


@get("/add", mcp_tool="add")
async def add(a: FromQuery[int], b: FromQuery[int]) -> Total:
    return Total(a + b)


@get("/rows", mcp_tool="rows")
async def rows(count: FromQuery[int]) -> list[Row]:
    return ROWS[:count]


@get("/step", mcp_tool="step")
async def step(a: FromQuery[int], b: FromQuery[int]) -> Total:
    await get_mcp_request_context().report_progress(1, 2)
    return Total(a + b)


@mcp_prompt("greet")
async def greet(who: str) -> str:
    return f"Greet {who}."


async def filler(
    query: FromQuery[str], limit: FromQuery[int] = 10, archived: FromQuery[bool] = False
) -> Total:
    return Total(limit)


async def shelf(item: FromPath[str]) -> str:
    return f"Item {item}."


port, shape = arguments()
handlers = [add, rows, step]
for name, text in fillers(shape.tools - 3):
    handlers.append(get(f"/{name}", mcp_tool=name, mcp_description=text)(filler))
for number in range(shape.templates):
    name = f"shelf{number}"
    opt = {"mcp_resource": name, "mcp_resource_template": f"app://{name}/{{item}}"}
    handlers.append(get(f"/{name}/{{item:str}}", opt=opt)(shelf))
plugin = LitestarMCP(MCPConfig(list_page_size=shape.tools), prompts=[greet])
serve(Litestar(handlers, plugins=[plugin], logging_config=None), port)
