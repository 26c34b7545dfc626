"""The one place that assembles the app."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from litestar import Litestar, Request, Router
from litestar.di import Provide
from litestar.plugins import PluginProtocol
from mcp.server.auth.provider import TokenVerifier

from app_kit.database import Database
from app_kit.health import health_routes
from app_kit.litestar_logging import ProcessLogging
from app_kit.settings import load_settings
from bookings.auth import protect
from bookings.booking.routes import BookingController
from bookings.front_desk.routes import FrontDeskController
from bookings.pages.routes import api_docs, home_page
from bookings.paging import Paging
from bookings.room.routes import RoomController
from bookings.schedule.routes import ScheduleController, schedule_watcher
from bookings.settings import AppSettings
from mcp_core import MCPPlugin

HERE = Path(__file__).parent
INSTRUCTIONS = (
    "Find and book meeting rooms. Give times as the user's clock shows them, with the user's time "
    "zone, and ask if you do not know it. list_buildings gives today's date in each building."
)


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
        name="bookings",
        title="Room bookings",
        instructions=INSTRUCTIONS,
        auth=mcp_auth,
        discover="bookings.mcp",
        watchers=[schedule_watcher],
        ui_base=HERE / "ui",
        locales=HERE / "locales",
        redis_url=settings.redis_url,
        secret_keys=settings.secret_keys,
    )
    controllers = [RoomController, BookingController, ScheduleController, FrontDeskController]
    return Litestar(
        [
            Router("/api", route_handlers=controllers),
            home_page(settings.public_url),
            health_routes(database, {"bus": mcp.live.bus.healthy}),
        ],
        plugins=[mcp, api_auth, *plugins],
        dependencies={
            "db": Provide(lambda: database, sync_to_thread=False),
            "user": Provide(current_user, sync_to_thread=False),
            "paging": Provide(Paging, sync_to_thread=False),
        },
        openapi_config=api_docs(settings.public_url),
        lifespan=[database.lifespan],
        logging_config=ProcessLogging(),
    )


def current_user(request: Request[str, Any, Any]) -> str:
    """The subject of the verified token, over REST and over MCP alike."""
    return request.user
