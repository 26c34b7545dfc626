"""The one place that assembles the app."""

from collections.abc import Sequence
from typing import Any

from litestar import Litestar, Request, Router, get
from litestar.di import Provide
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.plugins import PluginProtocol
from mcp.server.auth.provider import TokenVerifier

from app_kit.database import Database
from app_kit.health import health_routes
from app_kit.litestar_logging import ProcessLogging
from app_kit.settings import load_settings
from mcp_core import MCPPlugin
from starter.auth import protect
from starter.note.routes import NoteController
from starter.settings import AppSettings


def create_app(
    settings: AppSettings | None = None,
    *,
    database: Database | None = None,
    verifier: TokenVerifier | None = None,
    plugins: Sequence[PluginProtocol] = (),
) -> Litestar:
    """The keywords let an authorization server run in the same process, on the same database."""
    settings = settings or load_settings(AppSettings)
    database = database or Database(settings.database_url)
    mcp_auth, api_auth = protect(settings, verifier)
    mcp = MCPPlugin(
        name="starter",
        auth=mcp_auth,
        discover="starter.mcp",
        toolboxes=False,  # turn them on when there are more tools than a model should read at once
        redis_url=settings.redis_url,
        secret_keys=settings.secret_keys,
    )

    @get("/", include_in_schema=False)
    async def home() -> str:
        return f"Add {settings.public_url}/mcp to your MCP client."

    return Litestar(
        [
            Router("/api", route_handlers=[NoteController]),
            home,
            health_routes(database, {"bus": mcp.live.bus.healthy}),
        ],
        plugins=[mcp, api_auth, *plugins],
        dependencies={
            "db": Provide(lambda: database, sync_to_thread=False),
            "user": Provide(current_user, sync_to_thread=False),
        },
        openapi_config=OpenAPIConfig("Starter", "0.1.0", render_plugins=[JsonRenderPlugin()]),
        lifespan=[database.lifespan],
        logging_config=ProcessLogging(),
    )


def current_user(request: Request[str, Any, Any]) -> str:
    """The subject of the verified token, over REST and over MCP alike."""
    return request.user
