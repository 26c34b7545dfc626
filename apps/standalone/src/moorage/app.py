"""The app and its authorization server, on one port and one database."""

from litestar import Litestar

from app_kit.database import Database
from app_kit.rates import RateLimiter
from app_kit.settings import load_settings
from auth_server.app import build_plugin
from bookings.app import create_app as create_product
from bookings.settings import AppSettings
from moorage.settings import StandaloneSettings


def create_app() -> Litestar:
    """Tokens are checked against the authorization server's own tables."""
    settings = load_settings(StandaloneSettings)
    database = Database(settings.database_url)
    rates = RateLimiter(settings.redis_url)
    oauth = build_plugin(settings, database, rates)
    app = create_product(
        load_settings(AppSettings), database=database, verifier=oauth.verifier(), plugins=[oauth]
    )
    app.on_shutdown.append(rates.aclose)
    return app
