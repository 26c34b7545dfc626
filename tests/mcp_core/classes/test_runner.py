import asyncio
import threading
from typing import NoReturn

import pytest
from litestar import Request
from litestar.datastructures import State
from litestar.di import NamedDependency, Provide
from litestar.exceptions import PermissionDeniedException
from msgspec import Struct

from mcp_core import (
    Prompt,
    PublicError,
    RequestContext,
    Resource,
    Tool,
    require_scopes,
    rescue_from,
    unauthorized,
)
from mcp_core.testing import call_tool, get_prompt, mcp_client, read_resource
from tests.support.classes import definition_of
from tests.support.wire import bearer, http_of, mcp_app, plain_auth, request


class Room(Struct):
    id: int


def raising(error, *bases):
    async def call(self) -> str:
        raise error

    return type("FailTool", (*bases, Tool), {"call": call})


def caused(error, cause):
    error.__cause__ = cause
    return error


class Rescuing:
    @rescue_from(LookupError)
    def missing(self, error) -> str:
        return f"missing {error.args[0]}"

    @rescue_from(ZeroDivisionError, OverflowError)
    async def too_big(self, error) -> NoReturn:
        raise PublicError("Too big")


async def test_a_plain_call_runs_in_a_thread_and_an_async_one_does_not():
    class PlainTool(Tool):
        def call(self) -> int:
            return threading.get_ident()

    class AsyncTool(Tool):
        async def call(self) -> int:
            return threading.get_ident()

    assert (await call_tool(PlainTool)).text != str(threading.get_ident())
    assert (await call_tool(AsyncTool)).text == str(threading.get_ident())


async def test_call_takes_the_apps_dependencies():
    async def greeting(word: NamedDependency[str]) -> str:
        return word.upper()

    class GreetTool(Tool):
        def call(self, name: str, greeting: str, http: Request, app: State, c: RequestContext):
            return f"{greeting} {name} {http.method} {isinstance(app, State)} {c is self.ctx}"

    provided = {"word": "hi", "greeting": Provide(greeting)}
    result = await call_tool(GreetTool, {"name": "Ada"}, dependencies=provided)
    assert result.text == "HI Ada POST True True"


@pytest.mark.parametrize("error", [PublicError("No"), KeyError("rescued"), None])
async def test_any_exception_rolls_a_dependencys_transaction_back(error):
    events = []

    async def db():
        try:
            yield
        except Exception:
            events.append("rollback")
            raise
        events.append("commit")

    class WriteTool(Rescuing, Tool):
        async def call(self, db: None) -> str:
            if error:
                raise error
            return "written"

    await call_tool(WriteTool, dependencies={"db": Provide(db)})
    assert events == ["rollback" if error else "commit"]


async def test_a_failed_commit_is_an_error():
    async def db():
        yield
        raise OSError("disk full")

    class WriteTool(Tool):
        async def call(self, db: None) -> str:
            return "written"

    with pytest.raises(OSError, match="disk full"):
        await call_tool(WriteTool, dependencies={"db": Provide(db)})


@pytest.mark.parametrize(
    ("error", "text", "is_error"),
    [
        (KeyError("k"), "missing k", False),
        (OverflowError(), "Too big", True),
        (caused(RuntimeError(), caused(OSError(), IndexError("i"))), "missing i", False),
        (caused(KeyError("outer"), OverflowError()), "missing outer", False),
        (ExceptionGroup("tasks", [KeyError("t")]), "missing t", False),
        (ExceptionGroup("tasks", [PublicError("From a task")]), "From a task", True),
    ],
)
async def test_an_inherited_handler_rescues_an_exception_or_its_cause(error, text, is_error):
    result = await call_tool(raising(error, Rescuing))
    assert (result.text, result.is_error) == (text, is_error)


async def test_an_exception_that_nothing_rescues_is_a_crash():
    error = ValueError("its own cause")
    with pytest.raises(ValueError, match="its own cause"):
        await call_tool(raising(caused(error, error), Rescuing))


async def test_the_most_specific_handler_wins_then_the_subclasss():
    class Child(Rescuing):
        @rescue_from(Exception, OverflowError)
        def anything(self, error):
            return "child"

    texts = [(await call_tool(raising(e, Child))).text for e in (KeyError(1), OverflowError())]
    assert texts == ["missing 1", "child"]
    assert (await call_tool(raising(unauthorized(), Child))).status == 401


async def test_resources_and_prompts_are_rescued_too():
    class Page(Rescuing, Resource):
        uri = "app://page"

        def read(self):
            return {}["r"]

    class Ask(Rescuing, Prompt):
        def call(self):
            return 1 / 0

    assert (await read_resource(Page)).text == "missing r"
    refused = await get_prompt(Ask)
    assert (refused.text, refused.error.code) == ("Too big", -32602)


async def test_a_handler_that_returns_another_type_withdraws_the_output_schema():
    class ShowTool(Tool):
        def call(self) -> Room:
            raise KeyError("k")

        @rescue_from(OSError)
        def refuse(self, error) -> NoReturn:
            raise PublicError("No")

    class LenientTool(Rescuing, ShowTool): ...

    assert "outputSchema" in definition_of(ShowTool)
    assert "outputSchema" not in definition_of(LenientTool)
    assert (await call_tool(LenientTool)).text == "missing k"


async def test_invoke_sees_arguments_as_sent_and_the_value_before_conversion():
    seen = []

    class Audited(Rescuing, Tool):
        async def invoke(self, arguments):
            seen.append(dict(arguments))
            arguments.pop("reason")
            seen.append(value := await super().invoke(arguments))
            return value

    class ShowTool(Audited):
        async def call(self, id: int) -> Room:
            return Room(id)

    assert (await call_tool(ShowTool, {"id": "7", "reason": "x"})).structured_content == {"id": 7}
    assert seen == [{"id": "7", "reason": "x"}, Room(7)]
    assert "id: must be an integer" in (await call_tool(ShowTool, {"id": "", "reason": 1})).text
    assert (await call_tool(ShowTool, {"id": 1})).text == "missing reason"


async def test_an_invoke_that_changes_the_type_says_so_in_its_annotation():
    class Wrapped(Tool):
        async def invoke(self, arguments) -> dict[str, Room]:
            return {"data": await super().invoke(arguments)}

        async def call(self) -> Room:
            return Room(1)

    class Silent(Wrapped):
        async def invoke(self, arguments):
            return await super().invoke(arguments)

    assert (await call_tool(Wrapped)).structured_content == {"data": {"id": 1}}
    with pytest.raises(TypeError, match="annotate what it returns"):
        await call_tool(Silent)


def only_ada(connection, handler):
    if connection.scope.get("user") != "ada":
        raise PermissionDeniedException(f"{handler.name} is Ada's")


class Guarded(Tool):
    guards = [only_ada]

    async def invoke(self, arguments):
        return "no override skips a guard"

    @rescue_from(Exception)
    def anything(self, error):
        return "nor does a rescue"


class SecretTool(Guarded):
    guards = [require_scopes("secrets")]

    def call(self): ...


async def test_guards_add_up_and_run_before_anything_else():
    assert (await call_tool(SecretTool, user="bob", scopes=["secrets"])).text == "secret is Ada's"
    assert (await call_tool(SecretTool, user="ada")).status == 403
    assert not (await call_tool(SecretTool, user="ada", scopes=["secrets"])).is_error


async def test_the_apps_own_scopes_guard_its_classes():
    class OpenTool(Tool):
        def call(self): ...

    guards = {"guards": [require_scopes("app")]}
    call = {"name": "secret"}
    async with http_of(mcp_app(primitives=[SecretTool], auth=plain_auth(), app=guards)) as http:
        response = await http.post("/mcp", **request("tools/call", call, headers=bearer("ada")))
    assert 'scope="app secrets"' in response.headers["www-authenticate"]
    async with mcp_client(mcp_app(primitives=[OpenTool], app=guards)) as stranger:
        assert (await stranger.call_tool("open")).status == 401


async def test_concurrent_calls_never_share_an_instance_a_user_or_a_locale(tmp_path):
    (tmp_path / "fr.po").write_text('msgid "Hello"\nmsgstr "Bonjour"\n')
    callers = [(f"user{n}", "fr" if n % 2 else "en") for n in range(20)]
    everyone_is_in = asyncio.Barrier(len(callers))

    class WhoTool(Tool):
        async def call(self, note: str) -> str:
            self.note = note
            await everyone_is_in.wait()
            return f"{self.ctx.gettext('Hello')} {self.context['user']} {self.ctx.user} {self.note}"

    app = mcp_app(
        primitives=[WhoTool],
        auth=plain_auth(),
        locales=tmp_path,
        context=lambda ctx: {"user": ctx.user},
    )

    async def ask(user, locale):
        call = {"name": "who", "arguments": {"note": user}}
        headers = bearer(user) | {"accept-language": locale}
        response = await http.post("/mcp", **request("tools/call", call, headers=headers))
        return response.json()["result"]["content"][0]["text"]

    async with http_of(app) as http:
        answers = await asyncio.gather(*(ask(*caller) for caller in callers))
    words = {"en": "Hello", "fr": "Bonjour"}
    assert answers == [f"{words[locale]} {user} {user} {user}" for user, locale in callers]


async def test_a_plain_call_that_raises_stop_iteration_ends():
    class FirstTool(Tool):
        def call(self) -> str:
            return next(iter([]))

        @rescue_from(StopIteration)
        def nothing(self, error) -> str:
            return "There is none."

    assert (await asyncio.wait_for(call_tool(FirstTool), 20)).text == "There is none."
