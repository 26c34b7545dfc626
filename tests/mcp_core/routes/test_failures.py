"""What a model is told when a route fails, and what happens to the route's transaction."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator

import pytest
from litestar import Response, Router, get, post
from litestar.di import NamedDependency, Provide
from litestar.exceptions import HTTPException, InternalServerException
from litestar.logging import LoggingConfig
from litestar.response import Stream
from mcp_types import ElicitResult

from mcp_core import InsufficientScopeError, Limits, NotFoundError, PublicError, RequestContext
from tests.support.routes import exposed, failure, result
from tests.support.wire import bearer, both_eras, client_of, http_of, plain_auth, request

SECRET = "db password is hunter2"


def raising(error, **keywords):
    @get(**keywords)
    async def act() -> None:
        raise error

    return act


def telling(status):
    return lambda _, error: Response({"error": str(error)}, status_code=status)


async def test_a_refusal_gives_its_status_and_reason():
    error = HTTPException("The room is taken", status_code=409, extra={"free": ["B"]})
    async with client_of(exposed(raising(error))) as client:
        assert await failure(client, "act") == '409 Conflict: The room is taken {"free":["B"]}'


async def test_a_public_error_is_shown_over_mcp_and_over_rest():
    for error, status in [(PublicError("Too late"), 400), (NotFoundError("Too late"), 404)]:
        async with http_of(exposed(raising(error))) as http:
            called = await http.post("/mcp", **request("tools/call", {"name": "act"}))
            plain = await http.get("/")
        assert called.json()["result"]["content"][0]["text"] == "Too late"
        assert (plain.status_code, plain.json()["detail"]) == (status, "Too late")


async def test_a_handler_for_one_kind_of_exception_has_its_say():
    act = raising(KeyError("room"), exception_handlers={LookupError: telling(404)})
    async with client_of(exposed(act)) as client:
        assert await failure(client, "act") == """404 Not Found: {"error":"'room'"}"""


@pytest.mark.parametrize(
    ("error", "app"),
    [
        (ValueError(SECRET), {}),
        (ValueError(SECRET), {"debug": True}),
        (ValueError(SECRET), {"exception_handlers": {ValueError: telling(500)}}),
        (ValueError(SECRET), {"exception_handlers": {Exception: telling(400)}}),
        (ValueError(SECRET), {"exception_handlers": {500: telling(200)}}),
        (ValueError(SECRET), {"middleware": [lambda app: app]}),
        (InternalServerException(SECRET), {"exception_handlers": {HTTPException: telling(200)}}),
        (HTTPException(SECRET, status_code=503), {}),
    ],
)
async def test_a_crash_is_masked_and_reported_once(error, app, caplog):
    reports = []
    served = exposed(raising(error), app=app, on_error=lambda *report: reports.append(report))
    async with client_of(served) as client:
        text = await failure(client, "act")
    ((reported, details),) = reports
    assert reported is error
    assert text == f"Something went wrong on the server. Reference: {details['reference']}"
    assert len([each for each in caplog.records if each.levelno >= logging.ERROR]) == 1


async def test_a_handler_for_every_exception_keeps_its_status_and_loses_its_text():
    act = raising(ValueError(SECRET), exception_handlers={Exception: telling(404)})
    async with client_of(exposed(act)) as client:
        assert await failure(client, "act") == "404 Not Found"


async def test_litestar_logs_a_crash_only_over_plain_http():
    logged = []

    class Quiet(LoggingConfig):
        def configure(self):
            return logging.getLogger

    config = Quiet(
        log_exceptions="always", exception_logging_handler=lambda _, s, __: logged.append(s["path"])
    )
    async with http_of(exposed(raising(ValueError()), app={"logging_config": config})) as http:
        await http.post("/mcp", **request("tools/call", {"name": "act"}))
        assert logged == []
        await http.get("/")
    assert logged == ["/"]


async def test_a_5xx_response_and_a_broken_stream_are_masked():
    @get("/down")
    async def down() -> Response[str]:
        return Response(SECRET, status_code=502)

    async def rows():
        yield "first"
        raise ValueError(SECRET)

    @get("/export")
    async def export() -> Stream:
        return Stream(rows())

    reports = []
    app = exposed(down, export, on_error=lambda error, _: reports.append(type(error)))
    async with client_of(app) as client:
        assert (await failure(client, "down")).startswith("Something went wrong")
        assert (await failure(client, "export")).startswith("Something went wrong")
    assert reports == [RuntimeError, ValueError]


async def failing_dependency() -> AsyncIterator[None]:
    yield
    raise OSError(SECRET)


async def failing_hook(message, scope):
    if message["type"] == "http.response.start" and scope["path"] == "/":
        raise OSError(SECRET)


def failing_middleware(app):
    async def middleware(scope, receive, send):
        await app(scope, receive, send)
        raise OSError(SECRET)

    return middleware


@pytest.mark.parametrize("where", ["dependency", "before_send", "middleware"])
async def test_a_commit_that_fails_after_the_handler_returned_is_an_error(where):
    async def nothing() -> None: ...

    @post(
        dependencies={"tx": Provide(failing_dependency if where == "dependency" else nothing)},
        middleware=[failing_middleware] * (where == "middleware"),
    )
    async def book(tx: NamedDependency[None]) -> Response[dict[str, bool]]:
        return Response({"booked": True})

    app = exposed(book, app={"before_send": [failing_hook] * (where == "before_send")})
    async with client_of(app) as client:
        assert (await failure(client, "book")).startswith("Something went wrong")


async def test_middleware_that_answers_403_refuses_the_tool():
    ran = []

    def refuse(app):
        async def middleware(scope, receive, send):
            await send({"type": "http.response.start", "status": 403, "headers": []})
            await send({"type": "http.response.body", "body": b"Staff only"})

        return middleware

    @get("/a", middleware=[refuse])
    async def own() -> None:
        ran.append(True)

    @get("/b")
    async def routed() -> None:
        ran.append(True)

    app = exposed(own, Router("/", route_handlers=[routed], middleware=[refuse]))
    async with client_of(app) as client:
        for name in ("own", "routed"):
            assert await failure(client, name) == "403 Forbidden: Staff only"
    assert ran == []


async def test_a_route_can_ask_for_more_scopes_as_it_runs():
    act = raising(InsufficientScopeError(frozenset({"admin"})))
    app = exposed(act, auth=plain_auth(), app={"exception_handlers": {403: telling(400)}})
    async with http_of(app) as http:
        sent = request("tools/call", {"name": "act"}, headers=bearer("ada"))
        response = await http.post("/mcp", **sent)
    assert response.status_code == 403
    assert 'error="insufficient_scope"' in response.headers["www-authenticate"]
    assert 'scope="admin"' in response.headers["www-authenticate"]


class Ledger:
    """Three transactions as dependencies, and a session that a `before_send` hook closes."""

    def __init__(self):
        self.ends = []
        self.statuses = []
        self.held = []  # so that the garbage collector closes nothing

    def transaction(self):
        async def provide() -> AsyncIterator[None]:
            try:
                yield
            except BaseException as error:
                self.held.append(error)
                await asyncio.sleep(0)
                self.ends.append("closed" if isinstance(error, GeneratorExit) else "rollback")
                raise
            self.ends.append("commit")

        return Provide(provide)

    def app(self, in_dependency, in_handler, returns=None, **plugin):
        def plain() -> Iterator[None]:
            try:
                yield
            except BaseException as error:
                self.ends.append("closed" if isinstance(error, GeneratorExit) else "rollback")
                raise
            self.ends.append("commit")

        async def step(
            a: NamedDependency[None],
            b: NamedDependency[None],
            c: NamedDependency[None],
            ctx: NamedDependency[RequestContext],
        ) -> None:
            await in_dependency(ctx)

        async def beside(a: NamedDependency[None]) -> None: ...

        async def hook(message, scope):
            if message["type"] == "http.response.start" and scope["path"] == "/":
                self.statuses.append(message["status"])

        dependencies = {"a": self.transaction(), "b": self.transaction(), "c": Provide(plain)}

        @post(dependencies=dependencies | {"step": Provide(step), "beside": Provide(beside)})
        async def act(
            step: NamedDependency[None],
            beside: NamedDependency[None],
            ctx: NamedDependency[RequestContext],
        ) -> returns:
            await in_handler(ctx)
            return returns and Response(None)

        return exposed(act, app={"before_send": [hook]}, **plugin)


async def go_on(ctx): ...


async def ask(ctx):
    assert await ctx.confirm("Sure?")


async def hang(ctx):
    await asyncio.Event().wait()


async def refuse(ctx):
    raise PublicError("No")


def placed(step):
    places = [(step, go_on, None), (go_on, step, None), (go_on, step, Response[None])]
    return pytest.mark.parametrize("steps", places, ids=["dependency", "handler", "own task"])


@both_eras
@placed(ask)
async def test_a_question_rolls_back_every_dependency_and_the_answer_commits(steps, mode):
    ledger, when_asked = Ledger(), []

    async def agree(*_):
        when_asked.extend(ledger.ends)
        return ElicitResult(action="accept", content={"confirm": True})

    async with client_of(ledger.app(*steps), mode=mode, elicitation_callback=agree) as client:
        await result(client, "act")
    assert when_asked == ["rollback"] * 3
    assert ledger.ends == ["rollback"] * 3 + ["commit"] * 3
    assert ledger.statuses == [500, 201]


@placed(hang)
async def test_a_cancellation_rolls_back_every_dependency(steps):
    ledger = Ledger()
    async with client_of(ledger.app(*steps, limits=Limits(call_seconds=0.05))) as client:
        assert "call_seconds" in await failure(client, "act")
        assert ledger.ends == ["rollback"] * 3
    assert ledger.statuses == [500]


@placed(refuse)
async def test_a_refusal_rolls_back_every_dependency(steps):
    ledger = Ledger()
    async with client_of(ledger.app(*steps)) as client:
        assert await failure(client, "act") == "No"
        assert ledger.ends == ["rollback"] * 3
    assert ledger.statuses == [400]
