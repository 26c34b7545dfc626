"""Both plugins with their default limits, served as in production: `python -m ...server`."""

import asyncio

from litestar import Litestar

from app_kit.database import Database
from app_kit.serving import serve
from app_kit.settings import Settings, load_settings
from mcp_core import Limits, MCPPlugin, Resource, Tool, self_published
from mcp_oauth import OAuthConfig, OAuthPlugin, ProtectedResource
from mcp_oauth.migrations import migrations
from tests.support.wire import RESOURCE, plain_auth

# Only these differ from the defaults, which would take minutes to reach.
LIMITS = Limits(call_seconds=1, rate="500/hour", streams_per_worker=150)


class WaitTool(Tool):
    async def call(self) -> str:
        return await asyncio.Future()


class Room(Resource):
    uri = "app://rooms/{id}"
    subscribe = True

    async def read(self, id: str) -> str:
        return "Free"


def create_app():
    settings = load_settings(Settings)
    database = Database(settings.database_url)
    resources = [ProtectedResource(url=RESOURCE, name="Rooms", scopes={"read": "Read"})]
    config = OAuthConfig(
        issuer=settings.public_url, secret_keys=settings.secret_keys, resources=resources
    )
    mcp = MCPPlugin(
        name="limits",
        auth=plain_auth(),
        primitives=[WaitTool, Room],
        watchers=[self_published(Room.uri)],
        limits=LIMITS,
    )
    plugins = [mcp, OAuthPlugin(config, database)]
    return Litestar(plugins=plugins, lifespan=[database.lifespan], logging_config=None)


async def migrate(database):
    await migrations.upgrade(database)
    await database.engine.dispose()


if __name__ == "__main__":
    own = load_settings(Settings)
    asyncio.run(migrate(Database(own.database_url)))
    serve("tests.limits.server:create_app", own, host="127.0.0.1")
