"""Both pages are rendered here, run no script, and load nothing from anywhere."""

from typing import Any

from jinja2 import Environment, PackageLoader
from litestar import MediaType, Request, get
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import OpenAPIRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme, Server

from app_kit.urls import is_loopback

_templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)


def home_page(url: str) -> HTTPRouteHandler:
    page = _templates.get_template("home.html").render(url=url, is_local=is_loopback(url))

    @get("/", media_type=MediaType.HTML, include_in_schema=False)
    async def home() -> str:
        return page

    return home


def api_docs(url: str) -> OpenAPIConfig:
    """Serves /docs and /docs/openapi.json."""
    return OpenAPIConfig(
        title="Room bookings",
        version="0.1.0",
        path="/docs",
        servers=[Server(url)],
        components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
        security=[{"token": []}],
        use_handler_docstrings=True,
        render_plugins=[_DocsPage(path="/")],
    )


class _DocsPage(OpenAPIRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: dict[str, Any]) -> bytes:
        url = openapi_schema["servers"][0]["url"]
        return _templates.get_template("docs.html").render(url=url, api=openapi_schema).encode()
