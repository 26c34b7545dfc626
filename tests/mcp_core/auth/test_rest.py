import pickle
from dataclasses import replace

import pytest
from litestar import Controller, Litestar, Request, Router, asgi, get, post
from litestar.response.base import ASGIResponse
from litestar.types import Receive, Scope, Send

from mcp_core import BearerAuth, InsufficientScopeError, MCPPlugin, mcp_options, require_scopes
from tests.mcp_core.auth.fakes import WELL_KNOWN, Answers, call, challenge, result
from tests.support.wire import RESOURCE, bearer, http_of, mcp_app, plain_auth, request

ORIGIN = "https://shop.example"
API = f"{ORIGIN}/api"


class NoteController(Controller):
    """Notes."""

    path = "/api/notes"
    opt = mcp_options()
    guards = [require_scopes("read")]

    @get()
    async def index(self, request: Request) -> dict[str, str]:
        """List notes."""
        return {"user": request.user}

    @post(guards=[require_scopes("write", "publish")])
    async def create(self) -> dict[str, bool]:
        """Add a note."""
        return {"created": True}

    @get("/secret")
    async def secret(self) -> None:
        """Decide by the arguments."""
        raise InsufficientScopeError(frozenset({"secrets"}))


@get(["/api-docs", "/home"])
async def outside() -> str:
    return "open"


@get("/api/status", opt={"exclude_from_auth": True})
async def status() -> str:
    return "open"


@asgi("/files", is_mount=True, copy_scope=False)
async def files(scope: Scope, receive: Receive, send: Send) -> None:
    await ASGIResponse(body=b"file")(scope, receive, send)


def shop(answers, *, path="/api", required=(), **app):
    oauth = plain_auth(verifier=answers, required_scopes=required)
    plugins = [
        MCPPlugin(name="shop", auth=oauth),
        BearerAuth(replace(oauth, resource=ORIGIN + path.rstrip("/")), path),
    ]
    handlers = [NoteController, outside, status, Router("/api/v1", route_handlers=[files])]
    return http_of(Litestar(handlers, plugins=plugins, logging_config=None, **app))


@pytest.fixture
def answers():
    return (
        Answers()
        .add("rest", resource=API, scopes=["base", "read"])
        .add("mcp", scopes=["base", "read"])
        .add("mcp-all", scopes=["base", "read", "write", "publish"])
        .add("rest-none", resource=API, scopes=["base"])
        .add("mcp-none", scopes=["base"])
    )


async def test_the_api_has_its_own_document_and_audience(answers):
    async with shop(answers) as http:
        refused = await http.get("/api/notes")
        url = challenge(refused)["resource_metadata"]
        assert (refused.status_code, url) == (401, f"{ORIGIN}{WELL_KNOWN}/api")
        assert (await http.get(url.removeprefix(ORIGIN))).json()["resource"] == API
        assert (await http.get(WELL_KNOWN)).json()["resource"] == RESOURCE
        assert (await http.get("/api/notes", headers=bearer("rest"))).json() == {"user": "ada"}
        assert (await http.get("/api/notes", headers=bearer("mcp"))).status_code == 401
        assert (await call(http, "rest", "note_index")).status_code == 401
        twice = [("authorization", "Bearer rest")] * 2
        assert (await http.get("/api/notes", headers=twice)).status_code == 401


@pytest.mark.parametrize("path", ["/api", "/"])
async def test_a_tool_call_is_verified_once_at_the_endpoint(answers, path):
    async with shop(answers, path=path) as http:
        assert result(await call(http, "mcp", "note_index")) == {"user": "ada"}
    assert answers.asked == 1


async def test_every_route_under_the_path_needs_a_token_mounted_apps_too(answers):
    async with shop(answers) as http:
        for path in ("/api-docs", "/home", "/api/status"):
            assert (await http.get(path)).text == "open"
        for path in ("/api/notes/", "/api//notes", "/api/v1/files", "/api/v1/files/a/b"):
            assert (await http.get(path)).status_code == 401, path
        assert (await http.get("/api/v1/files/a", headers=bearer("rest"))).text == "file"


async def test_the_path_lies_under_the_apps_own(answers):
    rest = BearerAuth(plain_auth(verifier=answers, resource=f"{ORIGIN}/v2/api"), "/api")
    app = Litestar([NoteController, outside], path="/v2", plugins=[rest], logging_config=None)
    async with http_of(app) as http:
        assert (await http.get("/v2/home")).text == "open"
        url = challenge(await http.get("/v2/api/notes"))["resource_metadata"]
        assert (await http.get(url.removeprefix(ORIGIN))).json()["resource"] == f"{ORIGIN}/v2/api"


async def test_one_guard_gives_each_resource_its_step_up_with_every_scope_at_once(answers):
    async with shop(answers, required=["base"]) as http:
        refusals = {
            "/api": await http.post("/api/notes", headers=bearer("rest-none")),
            "/mcp": await call(http, "mcp-none", "note_create"),
        }
        assert result(await call(http, "mcp-all", "note_create")) == {"created": True}
    for path, response in refusals.items():
        assert response.status_code == 403
        assert challenge(response) == {
            "error": "insufficient_scope",
            "resource_metadata": ORIGIN + WELL_KNOWN + path,
            "scope": "base publish read write",
        }


async def test_a_handler_can_ask_for_a_scope_itself(answers):
    async with shop(answers) as http:
        over_rest = await http.get("/api/notes/secret", headers=bearer("rest"))
        over_mcp = await call(http, "mcp", "note_secret")
    for response in (over_rest, over_mcp):
        assert (response.status_code, challenge(response)["error"]) == (403, "insufficient_scope")
        assert "secrets" in challenge(response)["scope"].split()
    assert challenge(over_mcp)["resource_metadata"] == f"{ORIGIN}{WELL_KNOWN}/mcp"


async def test_a_guard_on_the_whole_app_is_asked_for_with_the_operations_own_scopes(answers):
    async with shop(answers, guards=[require_scopes("staff")]) as http:
        listed = await http.post("/mcp", **request("tools/list", headers=bearer("mcp")))
        called = await call(http, "mcp", "note_index")
    assert listed.status_code == 200
    assert (called.status_code, challenge(called)["scope"]) == (403, "read staff")


async def test_a_guarded_route_is_closed_where_nothing_verifies_tokens():
    async with http_of(mcp_app(NoteController)) as http:
        over_rest = await http.get("/api/notes", headers=bearer("any"))
        over_mcp = await call(http, "any", "note_index")
    assert (over_rest.status_code, challenge(over_rest)) == (401, {"scope": "read"})
    assert (over_mcp.status_code, challenge(over_mcp)) == (401, {"scope": "read"})


def test_a_lack_of_scopes_can_cross_to_another_process():
    error = pickle.loads(pickle.dumps(InsufficientScopeError(frozenset({"admin"}))))
    assert (error.needed, error.status_code) == ({"admin"}, 403)
