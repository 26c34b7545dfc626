"""Apps as teams really have them: many routes, a database, and types that nobody planned for."""

import enum
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from ipaddress import IPv4Address
from typing import Annotated, Any, NamedTuple, NewType

import msgspec
import pydantic
import pytest
from litestar import Controller, Request, Response, get, post
from litestar.datastructures import State
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from mcp_types import ElicitResult
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from mcp_core import RequestContext, Tool
from tests.support.routes import catalog_of, exposed, failure, result, tools_of
from tests.support.wire import client_of


class Point(NamedTuple):
    x: int
    y: int


class Access(enum.IntFlag):
    READ = 1
    WRITE = 2


class Mixed(enum.Enum):
    ONE = 1
    MANY = "many"


class Tree(pydantic.BaseModel):
    children: list["Tree"]


@dataclass
class Nested:
    tree: Tree


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Point, [1, 2]),
        (tuple[int, str], [1, "a"]),
        (tuple[int, ...], [1, 2, 3]),
        (Sequence[Decimal], ["1.10"]),
        (set[int], [1]),
        (dict[int, timedelta], {"1": "P1D"}),
        (bytes, "AP8="),
        (Access, 3),
        (NewType("UserId", int), 7),
        (list[Annotated[int, msgspec.Meta(examples=[[1]], extra={"a": []})]], [1]),
        (Nested, {"tree": {"children": [{"children": []}]}}),
        (pydantic.RootModel[list[int]], [1]),
        (Any, {"a": [None]}),
    ],
)
async def test_an_unusual_type_round_trips(annotation, value):
    @post()
    async def echo(data: JSONBody[annotation]) -> list[annotation]:
        return [data]

    async with client_of(exposed(echo)) as client:
        assert await result(client, "echo", data=value) == {"result": [value]}


async def test_types_that_are_only_written_or_have_codecs_of_the_apps_own_work():
    class Money:
        def __init__(self, cents):
            self.cents = cents

    @dataclass
    class Bill:
        total: Money
        host: IPv4Address
        history: deque[Mixed]
        either: Nested | Point

    @get()
    async def bill(total: FromQuery[Money]) -> Bill:
        return Bill(total, IPv4Address(1), deque(Mixed), Point(1, 2))

    codecs = {
        "type_encoders": {Money: lambda money: money.cents},
        "type_decoders": [(lambda kind: kind is Money, lambda _, value: Money(int(value)))],
    }
    async with client_of(exposed(bill, app=codecs)) as client:
        assert (await tools_of(client))["bill"].output_schema
        got = await result(client, "bill", total="250")
    assert got == {"total": 250, "host": "0.0.0.1", "history": [1, "many"], "either": [1, 2]}


async def test_the_attempt_that_asked_a_question_leaves_no_row_and_no_lock(tmp_path):
    engine = create_async_engine(f"sqlite+aiosqlite:///{tmp_path}/db", connect_args={"timeout": 1})

    async def audit() -> AsyncIterator[None]:
        yield

    async def transaction(audit: NamedDependency[None]) -> AsyncIterator[AsyncConnection]:
        async with engine.begin() as connection:
            yield connection

    @post(dependencies={"audit": Provide(audit), "db": Provide(transaction)})
    async def book(
        db: NamedDependency[AsyncConnection], ctx: NamedDependency[RequestContext]
    ) -> int:
        await db.execute(text("insert into bookings values (1)"))
        await ctx.confirm("Sure?")
        return await db.scalar(text("select count(*) from bookings"))

    async def agree(*_):
        return ElicitResult(action="accept", content={"confirm": True})

    async with engine.begin() as connection:
        await connection.execute(text("create table bookings (id int)"))
    async with client_of(exposed(book), elicitation_callback=agree) as client:
        assert await result(client, "book") == {"result": 1}
        assert await result(client, "book") == {"result": 2}
    await engine.dispose()


async def test_a_commit_whose_failure_a_before_send_hook_swallows_is_an_error():
    class Base(DeclarativeBase): ...

    class Seat(Base):
        __tablename__ = "seats"
        id: Mapped[int] = mapped_column(primary_key=True)

    engine = create_async_engine("sqlite+aiosqlite://")

    async def autocommit(message, scope):  # as advanced-alchemy's does it
        if session := scope["state"].pop("session", None):
            with suppress(Exception):
                await session.commit()
            await session.close()

    @post()
    async def take(request: Request) -> None:
        request.state.session = AsyncSession(engine)
        request.state.session.add(Seat(id=1))

    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    async with client_of(exposed(take, app={"before_send": [autocommit]})) as client:
        assert await result(client, "take") == "201 Created. Done."
        assert (await failure(client, "take")).startswith("Something went wrong")
    await engine.dispose()


async def test_an_injected_function_meets_the_apps_hooks_and_not_its_layered_parameters():
    class WhoTool(Tool):
        async def call(self, request: Request, state: State) -> list[str]:
            return [request.state.seen_by, state.shop]

    def marking(app):
        async def middleware(scope, receive, send):
            scope["state"]["seen_by"] = "middleware"
            await app(scope, receive, send)

        return middleware

    async def maintenance(request):
        return Response("Closed", status_code=423) if "x-api-key" in request.headers else None

    layers = {
        "middleware": [marking],
        "before_request": maintenance,
        "state": State({"shop": "Corner"}),
        "parameters": {"region": QueryParameter(annotation=str)},
    }
    async with client_of(exposed(primitives=[WhoTool], app=layers)) as client:
        assert await result(client, "who") == {"result": ["middleware", "Corner"]}
    app = exposed(primitives=[WhoTool], app=layers)
    async with client_of(app, headers={"x-api-key": "k"}) as client:
        assert await failure(client, "who") == "423 Locked: Closed"


@pytest.mark.slow
def test_a_thousand_routes_make_a_thousand_tools():
    def controller(number):
        model = msgspec.defstruct(f"Model{number}", [("id", int), ("at", Point)])

        class Things(Controller):
            path = f"/things{number}"

            @get("/{id:int}")
            async def show(self, id: FromPath[int]) -> model: ...

            @post()
            async def add(self, data: JSONBody[model]) -> model: ...

        return type(f"Things{number}", (Things,), {})

    assert len(catalog_of(exposed(*map(controller, range(500)))).tools) == 1000


async def test_a_model_whose_types_only_a_type_checker_knows_is_still_served():
    @dataclass
    class Lazy:
        when: "Unimported"  # noqa: F821

    @get()
    async def show() -> Lazy:
        return Lazy(1)

    async with client_of(exposed(show)) as client:
        assert await result(client, "show") == {"when": 1}
