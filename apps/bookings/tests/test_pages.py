import re

import pytest

from tests.support.wire import http_client


@pytest.fixture
async def visitor(site):
    async with http_client(base_url=site.url) as http:
        yield http


async def test_the_home_page_shows_how_to_connect(site, visitor):
    page = (await visitor.get("/")).text
    assert f"claude mcp add --transport http bookings {site.url}/mcp" in page
    assert all(client in page for client in ("ChatGPT", "VS Code", "Cursor", "Inspector"))


@pytest.mark.parametrize("path", ["/", "/docs"])
async def test_a_page_refers_only_to_what_this_server_has(site, visitor, path):
    page = (await visitor.get(path)).text
    for target in set(re.findall(r'(?:href|src)="([^"]*)"', page)) - {"data:,"}:
        if target.startswith("#"):
            assert f'id="{target[1:]}"' in page
        else:
            assert target.startswith(site.url)
            assert (await visitor.get(target)).status_code == 200


async def test_the_api_docs_hold_every_route(visitor):
    page = (await visitor.get("/docs")).text
    paths = (await visitor.get("/docs/openapi.json")).json()["paths"]
    assert "/api/bookings/{booking_id}" in paths
    assert all(f"<code>{path}</code>" in page for path in paths)


async def test_health_is_public(visitor):
    health = (await visitor.get("/health/ready")).json()
    assert health == {"status": "ok", "database": "ok", "bus": "ok"}
