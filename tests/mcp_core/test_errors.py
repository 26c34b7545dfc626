"""The error table, and the audit line, which are the same for routes and for classes."""

import asyncio
import logging
import re

import pytest
from litestar import get
from litestar.exceptions import ClientException, NotFoundException, PermissionDeniedException
from litestar.params import FromPath, FromQuery
from mcp_types import methods

from mcp_core import NotFoundError, Prompt, PublicError, Resource, Tool, mcp_options, require_scopes
from tests.support.wire import MODERN, bearer, http_of, mcp_app, plain_auth, request

REPORTS = []
SECRET = "db password is hunter2"
FAILURES = {
    "public": lambda: PublicError("Pick another day."),
    "client": lambda: ClientException("Pick another day."),
    "missing": lambda: NotFoundError("No such room."),
    "http404": lambda: NotFoundException("No such room."),
    "crash": lambda: ValueError(SECRET),
    "forbidden": PermissionDeniedException,
    "wordless": NotFoundError,
    "surrogate": lambda: NotFoundError("No file caf\udce9"),
    "cancelled": asyncio.CancelledError,  # as from awaiting a task that somebody cancelled
}


def act(how):
    if how in FAILURES:
        raise FAILURES[how]()
    return "caf\udce9" if how == "filename" else "fine"


class ClassTool(Tool):
    name = "class"

    async def call(self, how: str) -> str:
        return act(how)


class ClassResource(Resource):
    uri = "class://{how}"

    async def read(self, how: str) -> str:
        return act(how)


class ClassPrompt(Prompt):
    async def call(self, how: str) -> str:
        return act(how)


class LockedTool(Tool):
    guards = [require_scopes("a"), require_scopes("b")]

    async def call(self) -> str:
        return "open"


@get("/act/{how:str}", opt=mcp_options(resource="route://{how}"))
async def route(how: FromPath[str], note: FromQuery[str] = "") -> str:
    return act(how)


@pytest.fixture(scope="module")
async def server():
    app = mcp_app(
        route,
        primitives=[ClassTool, ClassResource, ClassPrompt, LockedTool],
        auth=plain_auth(),
        on_error=lambda error, details: REPORTS.append((error, details)),
        app={"debug": True},
    )
    async with http_of(app) as http:
        yield http


@pytest.fixture
def ask(server):
    async def ask(method, revision=MODERN, **params):
        sent = request(method, params, revision=revision, headers=bearer("ada+a"))
        reply = (await server.post("/mcp", **sent)).json()
        if "result" in reply:
            methods.validate_server_result(method, revision, reply["result"])
        return reply.get("result") or reply["error"]

    REPORTS.clear()
    return ask


either_kind = pytest.mark.parametrize("kind", ["class", "route"])


@either_kind
@pytest.mark.parametrize("how", ["public", "client"])
async def test_a_public_failure_reaches_the_model(ask, kind, how):
    result = await ask("tools/call", name=kind, arguments={"how": how})
    assert result["isError"]
    assert "Pick another day." in result["content"][0]["text"]
    error = await ask("resources/read", uri=f"{kind}://{how}")
    assert (error["code"], "Pick another day." in error["message"]) == (-32602, True)
    assert REPORTS == []


@either_kind
@pytest.mark.parametrize("how", ["missing", "http404"])
@pytest.mark.parametrize(("revision", "code"), [(MODERN, -32602), ("2025-11-25", -32002)])
async def test_a_missing_resource_has_its_revisions_code(ask, kind, how, revision, code):
    for uri in (f"{kind}://{how}", "nothing://here"):
        error = await ask("resources/read", revision, uri=uri)
        assert (error["code"], error["data"]) == (code, {"uri": uri})


@either_kind
async def test_an_undeclared_argument_is_named_with_the_nearest_declared_one(ask, kind):
    result = await ask("tools/call", name=kind, arguments={"how": "well", "hwo": 1})
    assert result["isError"]
    assert re.search(r"'hwo'.*'how'", result["content"][0]["text"])


async def test_a_prompts_undeclared_or_missing_argument_is_invalid_params(ask):
    for arguments, named in [({"how": "x", "hwo": "x"}, "hwo"), ({}, "how")]:
        error = await ask("prompts/get", name="class", arguments=arguments)
        assert (error["code"], named in error["message"]) == (-32602, True)


async def test_undeclared_arguments_can_be_dropped_instead():
    app = mcp_app(route, primitives=[ClassTool, ClassPrompt], unknown_arguments="ignore")
    async with http_of(app) as http:
        for method, name in [
            ("tools/call", "class"),
            ("tools/call", "route"),
            ("prompts/get", "class"),
        ]:
            params = {"name": name, "arguments": {"how": "well", "extra": "1"}}
            assert '"text":"fine"' in (await http.post("/mcp", **request(method, params))).text


@either_kind
async def test_a_crash_is_masked_and_reported_once_without_the_arguments(ask, kind, caplog):
    result = await ask("tools/call", name=kind, arguments={"how": "crash"})
    [(error, details)] = REPORTS
    assert str(error) == SECRET
    assert details == {
        "mcp_method": "tools/call",
        "mcp_name": kind,
        "reference": details["reference"],
    }
    assert result["isError"]
    assert details["reference"] in result["content"][0]["text"]
    assert "hunter2" not in str(result)
    [record] = [record for record in caplog.records if record.levelno >= logging.ERROR]
    assert (record.mcp_name, record.reference) == (kind, details["reference"])


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("resources/read", {"uri": "class://crash"}),
        ("resources/read", {"uri": "route://crash"}),
        ("prompts/get", {"name": "class", "arguments": {"how": "crash"}}),
    ],
)
async def test_a_crash_in_a_resource_or_prompt_is_a_masked_internal_error(ask, method, params):
    error = await ask(method, **params)
    [(_, details)] = REPORTS
    assert error["code"] == -32603
    assert details["reference"] in error["message"]
    assert "hunter2" not in str(error)


@pytest.mark.parametrize("method", ["tools/call", "prompts/get"])
async def test_an_unknown_name_is_invalid_params(ask, method):
    assert (await ask(method, name="nothing"))["code"] == -32602


async def test_too_few_scopes_is_a_403_that_names_all_that_are_needed(server):
    sent = request("tools/call", {"name": "locked"}, headers=bearer("ada+a"))
    response = await server.post("/mcp", **sent)
    assert response.status_code == 403
    assert 'error="insufficient_scope"' in response.headers["www-authenticate"]
    assert 'scope="a b"' in response.headers["www-authenticate"]


@either_kind
async def test_an_error_without_a_message_still_says_something(ask, kind):
    result = await ask("tools/call", name=kind, arguments={"how": "wordless"})
    assert result["content"][0]["text"] == "Not found."


async def test_a_lone_surrogate_in_text_or_in_an_error_is_spelt_out(ask):
    text = await ask("tools/call", name="class", arguments={"how": "filename"})
    failure = await ask("tools/call", name="class", arguments={"how": "surrogate"})
    error = await ask("resources/read", uri="class://surrogate")
    assert text["content"][0]["text"] == r"caf\udce9"
    assert failure["content"][0]["text"] == error["message"] == r"No file caf\udce9"


@either_kind
async def test_awaiting_something_that_was_cancelled_is_a_crash_like_any_other(ask, kind):
    result = await ask("tools/call", name=kind, arguments={"how": "cancelled"})
    [(error, details)] = REPORTS
    assert result["isError"]
    assert details["reference"] in result["content"][0]["text"]
    assert isinstance(error.__cause__, asyncio.CancelledError)


@pytest.mark.parametrize("hook", ["user", "context"])
async def test_a_hook_that_awaits_something_cancelled_is_a_crash_too(hook):
    app = mcp_app(auth=plain_auth(), **{hook: lambda ctx: act("cancelled")})
    async with http_of(app) as http:
        response = await http.post("/mcp", **request("tools/list", headers=bearer("ada")))
    assert response.json()["error"]["code"] == -32603


async def test_a_crash_in_a_hook_is_masked_even_if_the_error_hook_fails_too():
    def broken(*arguments):
        raise ValueError(SECRET)

    async with http_of(mcp_app(context=broken, on_error=broken)) as http:
        response = await http.post("/mcp", **request("tools/list"))
    assert response.json()["error"]["code"] == -32603
    assert "hunter2" not in response.text


@pytest.mark.parametrize(
    ("name", "how", "outcome"),
    [
        *(("class", "secretly", "ok"), ("route", "public", "error"), ("class", "crash", "crash")),
        *(("class", "forbidden", "denied"), ("route", "forbidden", "denied")),
    ],
)
async def test_each_call_leaves_one_audit_line_with_no_arguments(ask, caplog, name, how, outcome):
    caplog.set_level(logging.INFO, "moorage.audit")
    await ask("tools/call", name=name, arguments={"how": how})
    [line] = [record.fields for record in caplog.records if record.name == "moorage.audit"]
    assert line.pop("duration_ms") >= 0
    assert line == {
        "method": "tools/call",
        "name": name,
        "subject": "ada",
        "client_id": "tests",
        "outcome": outcome,
    }
