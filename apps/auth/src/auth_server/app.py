"""Assembles the authorization server."""

from litestar import Litestar, get
from litestar.response import Redirect

from app_kit.database import Database
from app_kit.health import health_routes
from app_kit.litestar_logging import ProcessLogging
from app_kit.rates import RateLimiter
from app_kit.settings import load_settings
from auth_server.settings import AuthSettings
from mcp_oauth import OAuthPlugin


def build_plugin(
    settings: AuthSettings, database: Database, rates: RateLimiter | None = None
) -> OAuthPlugin:
    """The plugin, for this app or another. The caller closes `database` and `rates`."""
    return OAuthPlugin(settings.oauth_config(), database, rates)


def create_app(settings: AuthSettings | None = None) -> Litestar:
    """The authorization server alone."""
    settings = settings or load_settings(AuthSettings)
    database = Database(settings.database_url)
    rates = RateLimiter(settings.redis_url)
    oauth = build_plugin(settings, database, rates)

    @get("/")
    async def home() -> Redirect:
        return Redirect(oauth.config.url("account"))

    return Litestar(
        [home, health_routes(database)],
        plugins=[oauth],
        lifespan=[database.lifespan],
        on_shutdown=[rates.aclose],
        logging_config=ProcessLogging(),
        openapi_config=None,
    )
