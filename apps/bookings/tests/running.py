"""The app on a real socket, with the demo data and tokens that need no login."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from mcp.server.auth.provider import AccessToken

from app_kit.database import Database
from app_kit.settings import new_secret
from bookings.app import create_app
from bookings.demo import load_demo
from bookings.migrations import migrations
from bookings.scopes import WRITE
from bookings.settings import AppSettings
from tests.support.servers import free_port, serve
from tests.support.wire import bearer, connect, http_client

PARIS = "Europe/Paris"
DAY = "2099-05-12"
SPRING, AUTUMN = "2099-03-29", "2099-10-25"  # when the clocks change in Paris


def meeting(start=f"{DAY}T10:00", **changes):
    usual = {"room_id": 1, "title": "Planning", "minutes": 60, "time_zone": PARIS}
    return usual | {"start": start} | changes


class NamedTokens:
    """A token is its own user, scope and audience, joined by commas."""

    async def verify_token(self, token):
        user, scope, resource = token.split(",")
        return AccessToken(
            token=token, client_id="tests", subject=user, scopes=[scope], resource=resource
        )


@dataclass
class Site:
    url: str
    database: Database

    def token(self, path, user="ada", scope=WRITE):
        return bearer(f"{user},{scope},{self.url}{path}")

    def rest(self, user="ada", scope=WRITE):
        return http_client(base_url=f"{self.url}/api", headers=self.token("/api", user, scope))

    def mcp(self, user="ada", scope=WRITE, *, path="/mcp", headers=None, **options):
        headers = self.token(path, user, scope) | (headers or {})
        return connect(self.url + path, headers=headers, **options)


@asynccontextmanager
async def running(database_url):
    url = f"http://127.0.0.1:{free_port()}"
    settings = AppSettings(secret_key=new_secret(), public_url=url, database_url=database_url)
    database = Database(database_url)
    await migrations.upgrade(database)
    await load_demo(database)
    app = create_app(settings, database=database, verifier=NamedTokens())
    async with serve(app, urlsplit(url).port):
        yield Site(url, database)
