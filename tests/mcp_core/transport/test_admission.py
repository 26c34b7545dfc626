"""Hosts, origins and rates."""

import pytest
from litestar import get
from litestar.config.cors import CORSConfig
from litestar.exceptions import PermissionDeniedException

from mcp_core import DeclarationError, Limits, PublicError
from tests.support.wire import bearer, http_of, mcp_app, plain_auth, request

PAGE = "https://console.example"


def listing(**headers):
    return request("tools/list", headers={k.replace("_", "-"): v for k, v in headers.items()})


@pytest.fixture(scope="module")
async def http():
    app = mcp_app(
        auth=plain_auth(),
        allowed_hosts=["backend:8000", "*.tenants.example"],
        allowed_origins=[PAGE + "/", "vscode-file://vscode-app"],
    )
    async with http_of(app) as http:
        yield http


@pytest.mark.parametrize(
    "host",
    ["shop.example", "SHOP.example:443", "backend", "a.tenants.example", "localhost:9", "[::1]:80"],
)
async def test_the_public_host_listed_hosts_and_loopback_are_served(http, host):
    assert (await http.post("/mcp", **listing(host=host, **bearer("ada")))).status_code == 200


@pytest.mark.parametrize(
    "host",
    [
        *("evil.example", "shop.example.evil.example", "localhost.evil.example", "127.0.0.1.x"),
        *("tenants.example", "eviltenants.example", "a.tenants.example.evil.example"),
    ],
)
async def test_a_foreign_host_is_refused_with_the_name_of_the_setting(http, host):
    response = await http.post("/mcp", **listing(host=host, **bearer("ada")))
    assert response.status_code == 421
    assert "PUBLIC_URL" in response.text
    assert "allowed_hosts" in response.text


@pytest.mark.parametrize(
    "origin", ["https://evil.example", "null", "http://shop.example", "http://localhost:1", ""]
)
async def test_a_foreign_origin_is_refused(http, origin):
    response = await http.post("/mcp", **listing(origin=origin, **bearer("ada")))
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers


async def test_a_public_server_refuses_foreign_hosts_and_origins_with_no_configuration():
    async with http_of(mcp_app()) as http:
        own = str(http.base_url).rstrip("/")
        sent = [listing(host="evil.example"), listing(origin=PAGE), listing(origin=own)]
        assert [(await http.post("/mcp", **each)).status_code for each in sent] == [421, 403, 200]


@pytest.mark.parametrize("origin", [PAGE, "https://shop.example", "vscode-file://vscode-app"])
async def test_a_page_on_an_allowed_origin_passes_preflight_and_reads_the_challenge(http, origin):
    asked = {
        "origin": origin,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization, mcp-param-region",
    }
    preflight = await http.options("/mcp", headers=asked)
    assert preflight.status_code == 204
    assert preflight.headers["access-control-allow-origin"] == origin
    assert "mcp-param-region" in preflight.headers["access-control-allow-headers"]
    assert "access-control-allow-credentials" not in preflight.headers

    refusal = await http.post("/mcp", **listing(origin=origin))
    assert refusal.status_code == 401
    assert refusal.headers["access-control-allow-origin"] == origin
    assert "WWW-Authenticate" in refusal.headers["access-control-expose-headers"]


@pytest.mark.parametrize("policy", [["https://app.example"], ["*"]])
async def test_the_apps_own_cors_policy_keeps_to_its_own_routes(policy):
    @get("/settings/mcp")
    async def settings() -> None: ...

    cors = CORSConfig(allow_origins=policy, allow_headers=["x-own"], expose_headers=["x-own"])
    app = mcp_app(settings, auth=plain_auth(), allowed_origins=[PAGE], app={"cors_config": cors})
    asked = {"origin": PAGE, "access-control-request-headers": "authorization"}
    async with http_of(app) as http:
        preflight = await http.options("/mcp", headers=asked)
        refusal = await http.post("/mcp", **listing(origin=PAGE))
        stranger = await http.post("/mcp", **listing(origin="https://app.example"))
        own = await http.get("/settings/mcp", headers={"origin": "https://app.example"})
    assert preflight.status_code == 204
    assert "WWW-Authenticate" in refusal.headers["access-control-expose-headers"]
    assert stranger.status_code == 403
    assert own.headers["access-control-allow-origin"] == policy[0]


def test_an_origin_without_a_scheme_stops_start_up():
    app = mcp_app(allowed_origins=["console.example"])
    with pytest.raises(DeclarationError, match="allowed_origins"):
        app.plugins.get("MCPPlugin").servers(app)


async def test_the_apps_guards_run_after_the_token_is_verified():
    def only_ada(connection, handler):
        if connection.user != "ada":
            raise PermissionDeniedException

    async with http_of(mcp_app(auth=plain_auth(), app={"guards": [only_ada]})) as http:
        sent = [listing(), listing(**bearer("bob")), listing(**bearer("ada"))]
        assert [(await http.post("/mcp", **each)).status_code for each in sent] == [401, 403, 200]


async def test_a_caller_over_the_rate_is_told_when_to_retry_and_slows_nobody_else():
    async with http_of(mcp_app(auth=plain_auth(), limits=Limits(rate="2/hour"))) as http:
        tokens = ["ada", "ada+refreshed", "ada+again", "bob"]
        responses = [await http.post("/mcp", **listing(**bearer(token))) for token in tokens]
    assert [response.status_code for response in responses] == [200, 200, 429, 200]
    assert 0 < int(responses[2].headers["retry-after"]) <= 3600
    assert "Limits.rate" in responses[2].text


@pytest.mark.parametrize(
    ("subject", "status", "words"),
    [
        ("ada", 200, "tools"),
        ("idle", 403, "Forbidden"),
        ("nobody", 403, "no account here"),
        ("barred", 403, "Call us"),
        ("bug", 500, "Reference"),
    ],
)
async def test_the_apps_guards_meet_the_user_that_the_hook_found(subject, status, words):
    def find(ctx):
        faults = {"barred": PublicError("Call us"), "bug": KeyError("secret")}
        if ctx.user in faults:
            raise faults[ctx.user]
        return {"ada": {"is_active": True}, "idle": {"is_active": False}}.get(ctx.user)

    def active(connection, handler):
        if not connection.user["is_active"]:
            raise PermissionDeniedException

    async with http_of(mcp_app(auth=plain_auth(), user=find, app={"guards": [active]})) as http:
        response = await http.post("/mcp", **listing(**bearer(subject)))
    assert response.status_code == status
    assert words in response.text
    assert "secret" not in response.text


async def test_strangers_are_counted_by_address_except_on_loopback():
    async with http_of(mcp_app(limits=Limits(anonymous_rate="1/hour"))) as http:
        addresses = ["192.0.2.1", "192.0.2.1", "192.0.2.2", "127.0.0.1", "127.0.0.1"]
        sent = [listing(x_forwarded_for=address) for address in addresses]
        statuses = [(await http.post("/mcp", **each)).status_code for each in sent]
    assert statuses == [200, 429, 200, 200, 200]


async def test_the_rate_holds_across_workers(redis):
    def worker():
        limits = Limits(rate="3/hour")
        return http_of(mcp_app(auth=plain_auth(), limits=limits, redis_url=redis.url))

    async with worker() as one, worker() as two:
        sent = listing(**bearer("ada"))
        statuses = [(await http.post("/mcp", **sent)).status_code for http in (one, two) * 2]
    assert statuses == [200, 200, 200, 429]


async def test_a_star_allows_every_host():
    async with http_of(mcp_app(allowed_hosts=["*"])) as http:
        assert (await http.post("/mcp", **listing(host="any.example"))).status_code == 200
