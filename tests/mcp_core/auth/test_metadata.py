from urllib.parse import urlsplit

import pytest
from litestar import Controller, Litestar, get
from litestar.config.cors import CORSConfig
from litestar.exceptions import PermissionDeniedException
from litestar.params import FromPath
from mcp.shared.auth import ProtectedResourceMetadata

from mcp_core import mcp_options
from tests.mcp_core.auth.fakes import (
    WELL_KNOWN,
    Answers,
    call,
    challenge,
    protected,
    result,
    whoami,
)
from tests.support.wire import RESOURCE, http_of, mcp_app, plain_auth

ORIGIN = "https://shop.example"


async def test_the_document_describes_the_resource_at_both_of_its_paths():
    options = {
        "required_scopes": ["mcp"],
        "default_scopes": ["read"],
        "resource_name": "Café",
        "resource_documentation": f"{ORIGIN}/docs",
        "extra_metadata": {"resource_tos_uri": f"{ORIGIN}/terms"},
    }
    async with protected(Answers(), **options) as http:
        for path in (WELL_KNOWN, f"{WELL_KNOWN}/mcp", f"{WELL_KNOWN}/mcp/"):
            response = await http.get(path)
            assert response.headers["content-type"] == "application/json"
            assert response.json() == {
                "resource": RESOURCE,
                "authorization_servers": ["https://login.example"],
                "scopes_supported": ["mcp", "read"],
                "bearer_methods_supported": ["header"],
                "resource_name": "Café",
                "resource_documentation": f"{ORIGIN}/docs",
                "resource_tos_uri": f"{ORIGIN}/terms",
            }
        ProtectedResourceMetadata.model_validate_json(response.content)
        assert (await http.head(WELL_KNOWN)).status_code == 200
        assert (await http.post(WELL_KNOWN)).status_code == 405
        for other in (f"{WELL_KNOWN}/other", f"{WELL_KNOWN}mcp", f"/a{WELL_KNOWN}"):
            assert (await http.get(other)).status_code == 404


async def test_any_page_may_read_the_document_whatever_the_app_forbids():
    def nobody(*_, **__):
        raise PermissionDeniedException

    app = {
        "guards": [nobody],
        "middleware": [lambda app: nobody],
        "cors_config": CORSConfig(allow_origins=[ORIGIN], allow_credentials=True),
    }
    page = {"origin": "https://page.example", "access-control-request-method": "GET"}
    async with protected(Answers(), app=app) as http:
        preflight = await http.options(WELL_KNOWN, headers=page)
        document = await http.get(WELL_KNOWN, headers=page)
    assert (preflight.status_code, document.status_code) == (204, 200)
    assert preflight.headers["access-control-allow-headers"] == "*"
    for response in (preflight, document):
        assert response.headers["access-control-allow-origin"] == "*"
        assert "access-control-allow-credentials" not in response.headers


@pytest.mark.parametrize(
    ("stripped", "app_path", "path"),
    [
        ("", "", "/api/mcp"),
        ("", "/api", "/mcp"),
        ("/shop", "", "/mcp"),
        ("/eu/shop", "/api", "/v1/mcp"),
        ("/mcp", "", "/mcp"),
        ("/shop", "", "/"),
    ],
)
async def test_the_401_leads_to_a_document_that_names_exactly_this_resource(
    stripped, app_path, path
):
    inner = app_path + path
    resource = f"{ORIGIN}{stripped}{inner}".rstrip("/")
    auth = plain_auth(resource=resource, verifier=Answers().add(resource=resource))
    forged = {"x-forwarded-host": "other.example", "x-forwarded-prefix": "/other"}
    async with http_of(mcp_app(whoami, app={"path": app_path}, path=path, auth=auth)) as http:
        url = challenge(await call(http, path=inner, headers=forged))["resource_metadata"]
        assert url.startswith(f"{ORIGIN}{stripped}{app_path}/")
        through_proxy = url.removeprefix(ORIGIN + stripped)
        for found in (through_proxy, app_path + WELL_KNOWN, WELL_KNOWN + urlsplit(resource).path):
            assert (await http.get(found, headers=forged)).json()["resource"] == resource
        assert result(await call(http, "good", path=inner))["for"] == resource


async def test_the_document_is_found_under_the_root_path_of_the_asgi_server():
    auth = plain_auth(resource=f"{ORIGIN}/shop/mcp")
    app: Litestar = mcp_app(whoami, auth=auth)

    async def with_root_path(scope, receive, send):
        if scope["type"] == "http":
            scope |= {"root_path": "/shop", "path": "/shop" + scope["path"]}
        await app(scope, receive, send)

    async with http_of(with_root_path) as http:
        url = challenge(await call(http))["resource_metadata"]
        assert (await http.get(url.removeprefix(f"{ORIGIN}/shop"))).json()["resource"] == (
            auth.resource
        )


class TeamController(Controller):
    """One team's own server."""

    path = "/teams/{team:str}"
    opt = mcp_options(endpoint=True)

    @get("/name")
    async def name(self, team: FromPath[str]) -> dict[str, str]:
        """Name the team."""
        return {"team": team}


@pytest.mark.parametrize("prefix", ["", "/api"])
async def test_each_controller_endpoint_is_a_resource_of_its_own(prefix):
    base = ORIGIN + prefix
    answers = Answers().add("main", resource=f"{base}/mcp").add("alias", resource="api://shop")
    options = {"resource": f"{base}/mcp", "audiences": ["api://shop"], "app": {"path": prefix}}
    teams = {"red": "red", "a%40b": "a@b", "c@d": "c@d", "caf%C3%A9%20%22x%22": 'café "x"'}
    async with protected(answers, TeamController, **options) as http:
        for spelled, team in teams.items():
            path = f"{prefix}/teams/{spelled}/mcp"
            url = challenge(await call(http, path=path))["resource_metadata"]
            for found in (url.removeprefix(ORIGIN), WELL_KNOWN + path):
                assert (await http.get(found)).json()["resource"] == ORIGIN + path
            answers.add(resource=ORIGIN + path)
            assert result(await call(http, "good", "name", path)) == {"team": team}
            for other in (f"{prefix}/teams/blue/mcp", f"{prefix}/mcp"):
                assert (await call(http, "good", "name", other)).status_code == 401
            for token in ("main", "alias"):
                assert (await call(http, token, "name", path)).status_code == 401


async def test_a_path_parameter_cannot_borrow_another_audience_or_add_a_header():
    async with protected(Answers().add(), TeamController) as http:
        for team in ("%2E%2E", "a%0D%0AX-Set:%201"):
            response = await call(http, "good", "name", f"/teams/{team}/mcp")
            assert response.status_code == 401
            assert challenge(response)["resource_metadata"].endswith(f"/teams/{team}/mcp")
