import logging
from time import time

import pytest
from litestar import Request, get
from litestar.di import NamedDependency
from litestar.middleware import AbstractAuthenticationMiddleware, AuthenticationResult

from mcp_core import RequestContext, Tool, mcp_options, unauthorized, verified_token
from mcp_core.auth import TOKEN_KEY, ChallengeError, Gate
from tests.mcp_core.auth.fakes import WELL_KNOWN, Answers, call, challenge, protected, result
from tests.support.wire import RESOURCE, http_of, mcp_app, plain_auth

METADATA = f"https://shop.example{WELL_KNOWN}/mcp"


async def test_a_request_without_a_token_is_told_where_to_sign_in_and_what_to_ask_for():
    async with protected(Answers(), required_scopes=["mcp"], default_scopes=["read"]) as http:
        for headers in ({}, {"authorization": "Basic YTpi"}, {"authorization": ""}):
            response = await call(http, headers=headers)
            assert response.status_code == 401
            assert challenge(response) == {"resource_metadata": METADATA, "scope": "mcp read"}


async def test_a_route_sees_the_verified_caller():
    answers = Answers().add(scopes=["read"]).add("machine", subject=None)
    async with protected(answers) as http:
        assert result(await call(http, "good")) == {
            "user": "ada",
            "scopes": ["read"],
            "for": RESOURCE,
        }
        assert answers.asked == 1
        assert result(await call(http, "machine"))["user"] == "app"
        assert result(await call(http, headers={"authorization": "bEARER   good"}))["user"] == "ada"


async def test_a_malformed_token_is_refused_without_asking_the_verifier():
    answers = Answers().add()
    malformed = [b"Bearer", b"Bearer good extra", b"Bearer g\xe9od", b"Bearer " + b"a" * 16_385]
    async with protected(answers) as http:
        for header in [*malformed, b"Bearer good, Bearer good"]:
            response = await call(http, headers={"authorization": header})
            assert (response.status_code, challenge(response)["error"]) == (401, "invalid_token")
    assert answers.asked == 0


async def test_a_token_in_the_query_or_a_cookie_is_ignored():
    async with protected(Answers().add()) as http:
        response = await call(
            http, path="/mcp?access_token=good", headers={"cookie": "access_token=good"}
        )
    assert response.status_code == 401
    assert "error" not in challenge(response)


async def test_a_token_for_any_other_resource_is_refused():
    others = [
        "http://shop.example/mcp",
        "https://shop.example.org/mcp",
        "https://shop.example:8443/mcp",
        "https://shop.example",
        "https://shop.example/api",
        "https://shop.example/MCP",
        "https://shop.example/mcp/more",
        "https://shop.example/mcp2",
        "https://shop.example/mcp?tenant=2",
        "https://shop.example/mcp#part",
        "https://shop.example%2Fmcp",
        "https://shop.example@other.example/mcp",
        "https://[/mcp",
        "app",
        "",
    ]
    answers = Answers()
    async with protected(answers, allow_missing_audience=True) as http:
        for audience in others:
            answers.add(resource=audience)
            response = await call(http, "good")
            assert response.status_code == 401, audience
            assert "another resource" in challenge(response)["error_description"]


async def test_the_audience_may_be_spelled_differently_listed_among_others_or_an_alias():
    ours = [
        {"resource": "HTTPS://Shop.Example:443/mcp/"},
        {"resource": "https://shop.example/%6Dcp"},
        {"resource": None, "claims": {"aud": ["https://other.example", 7, RESOURCE]}},
        {"resource": "api://shop"},
    ]
    answers = Answers()
    async with protected(answers, audiences=["api://shop"]) as http:
        for facts in ours:
            answers.add(**facts)
            assert result(await call(http, "good"))["for"] == RESOURCE


@pytest.mark.parametrize(("allowed", "status"), [(False, 401), (True, 200)])
async def test_a_token_without_an_audience_passes_only_if_the_app_opts_out(allowed, status):
    async with protected(Answers().add(resource=None), allow_missing_audience=allowed) as http:
        assert (await call(http, "good")).status_code == status


async def test_a_token_that_the_verifier_still_vouches_for_expires(wait):
    answers = Answers().add(expires_at=int(time()) + 60).add("epoch", expires_at=0)
    async with protected(answers) as http:
        assert (await call(http, "good")).status_code == 200
        wait(61)
        for token in ("good", "epoch"):
            assert "expired" in challenge(await call(http, token))["error_description"]


async def test_a_change_in_the_verifiers_answer_counts_at_the_next_request():
    answers = Answers().add(scopes=["read", "write"])
    async with protected(answers) as http:
        assert result(await call(http, "good"))["scopes"] == ["read", "write"]
        answers["good"].scopes.remove("write")
        assert result(await call(http, "good"))["scopes"] == ["read"]
        answers.clear()
        assert (await call(http, "good")).status_code == 401


async def test_every_required_scope_is_needed():
    answers = Answers().add("some", scopes=["a"]).add("all", scopes=["b", "a"])
    async with protected(answers, required_scopes=["a", "b"]) as http:
        refused = await call(http, "some")
        assert (await call(http, "all")).status_code == 200
    assert refused.status_code == 403
    assert challenge(refused) == {
        "error": "insufficient_scope",
        "resource_metadata": METADATA,
        "scope": "a b",
    }


async def test_a_scope_implies_others_through_any_chain():
    implied = {"admin": ["write"], "write": ["read", "admin"], "other": ["more"]}
    answers = Answers().add(scopes=["admin"])
    async with protected(answers, implied_scopes=implied, required_scopes=["read"]) as http:
        assert result(await call(http, "good"))["scopes"] == ["admin", "write", "read"]
    assert answers["good"].scopes == ["admin"]


async def test_a_verifier_that_fails_gives_503_and_one_log_line_without_the_token(caplog):
    answers = Answers({"s3cret": OSError("cannot look up s3cret")})
    async with protected(answers) as http:
        responses = [await call(http, "s3cret") for _ in range(3)]
    for response in responses:
        assert (response.status_code, response.headers["retry-after"]) == (503, "2")
        assert "www-authenticate" not in response.headers
        assert "look up" not in response.text
    (line,) = [record.message for record in caplog.records if record.levelno >= logging.ERROR]
    assert "OSError: cannot look up [token]" in line
    assert "s3cret" not in line


async def test_a_stream_learns_that_its_token_was_narrowed_revoked_or_has_expired(wait):
    expires_at = int(time()) + 60
    answers = Answers().add(scopes=["read"], expires_at=expires_at)
    gate, scope = Gate(plain_auth(verifier=answers), "/mcp", "/mcp"), {}
    await gate.admit(scope, "Bearer good")
    assert await gate.still_valid(scope) is True
    answers.add(scopes=[], expires_at=expires_at)
    assert await gate.still_valid(scope) is False
    answers.clear()
    assert await gate.still_valid(scope) is False
    answers["good"] = OSError()
    assert await gate.still_valid(scope) is None
    wait(61)
    assert await gate.still_valid(scope) is False


async def test_a_token_from_this_process_skips_the_verifier_and_no_other_check():
    answers = Answers()
    gate = Gate(plain_auth(verifier=answers, required_scopes=["read"]), "/mcp", "/mcp")

    async def admit(**facts):
        scope = {TOKEN_KEY: Answers().add(**{"scopes": ["read"]} | facts)["good"]}
        await gate.admit(scope, None)
        return scope

    scope = await admit(resource=None)
    assert (scope["user"], await gate.still_valid(scope), answers.asked) == ("ada", True, 0)
    for facts in ({"expires_at": 1}, {"resource": "https://other.example/mcp"}, {"scopes": []}):
        with pytest.raises(ChallengeError):
            await admit(**facts)


class KeyAuthentication(AbstractAuthenticationMiddleware):
    async def authenticate_request(self, connection):
        key = connection.headers.get("authorization")
        if key != "Bearer key":
            raise unauthorized(connection, invalid_token=key is not None)
        return AuthenticationResult(user="ada", auth=key)


@get("/name", opt=mcp_options())
async def name(request: Request) -> dict[str, object]:
    """Name the caller."""
    return {"user": request.user, "token": verified_token(request)}


async def test_an_app_can_decide_who_calls_and_still_send_clients_to_sign_in():
    async with protected("app", name, app={"middleware": [KeyAuthentication]}) as http:
        assert challenge(await call(http, tool="name")) == {"resource_metadata": METADATA}
        assert challenge(await call(http, "wrong", "name"))["error"] == "invalid_token"
        assert result(await call(http, "key", "name")) == {"user": "ada", "token": None}
        assert (await http.get(WELL_KNOWN)).json()["resource"] == RESOURCE


async def test_a_guard_can_answer_the_standard_401_without_any_oauth():
    def nobody(connection, handler):
        raise unauthorized(connection)

    async with http_of(mcp_app(name, app={"guards": [nobody]})) as http:
        response = await call(http, tool="name")
    assert (response.status_code, challenge(response)) == (401, {"realm": "api"})


class SubjectTool(Tool):
    """Name the caller."""

    async def call(self, ctx: NamedDependency[RequestContext]) -> list[str]:
        return [ctx.token.subject, ctx.user, self.context["client"]]


async def test_hooks_and_classes_see_the_token_and_a_hook_can_refuse_it():
    def context(ctx):
        if ctx.token.subject == "eve":
            raise unauthorized(ctx.connection, invalid_token=True)
        return {"client": ctx.token.client_id}

    auth = plain_auth(verifier=Answers().add().add("banned", subject="eve"))
    async with http_of(mcp_app(auth=auth, primitives=[SubjectTool], context=context)) as http:
        assert result(await call(http, "good", "subject")) == {"result": ["ada", "ada", "app"]}
        refused = await call(http, "banned", "subject")
    assert (refused.status_code, challenge(refused)["resource_metadata"]) == (401, METADATA)
