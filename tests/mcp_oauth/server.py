"""An authorization server on a loopback socket, with one user and two resources."""

from contextlib import AsyncExitStack, asynccontextmanager

from litestar import Litestar

from app_kit.database import Database
from app_kit.litestar_logging import ProcessLogging
from mcp_oauth import OAuthConfig, OAuthPlugin, ProtectedResource, ResourceServer
from mcp_oauth.clients.client import Details
from mcp_oauth.migrations import migrations
from tests.mcp_oauth.parties import LOOPBACK, PASSWORD, App, Browser, FakeWeb
from tests.support.servers import free_port, serve

SECRET_KEY = "0123456789abcdef" * 4
MCP = "https://shop.example/mcp"
API = "https://shop.example/api"
INTROSPECTION = ("resource-server", "fedcba9876543210" * 2)

SHOP = ProtectedResource(
    url=MCP,
    name="Shop",
    scopes={
        "read": {"en": "See your orders", "fr": "Consulter vos commandes"},
        "write": {"en": "Place and cancel orders", "fr": "Passer et annuler des commandes"},
    },
    default_scopes=["read"],
)
SHOP_API = ProtectedResource(url=API, name="Shop API", scopes={"read": "Read", "admin": "Manage"})


class Server:
    def __init__(self, url, oauth, database, web, stack):
        self.url = url
        self.oauth = oauth
        self.database = database
        self.web = web
        self._stack = stack
        self.http = self.new_browser()
        self.browser = self.new_browser()

    def new_browser(self, address=None):
        browser = Browser(self.url, address, timeout=60)
        self._stack.push_async_callback(browser.aclose)
        return browser

    async def register(self, redirect_uri=LOOPBACK, **metadata):
        defaults = {"redirect_uris": [redirect_uri], "token_endpoint_auth_method": "none"}
        response = await self.http.post("/oauth/register", json=defaults | metadata)
        assert response.status_code == 201, response.text
        client = response.json()
        return App(self, client["client_id"], client.get("client_secret"), redirect_uri)

    async def operator_app(self, **details):
        defaults = {"client_name": "Robot", "token_endpoint_auth_method": "client_secret_basic"}
        client, secret = await self.oauth.clients.add(Details(**defaults | details))
        return App(self, client.id, secret)

    async def introspect(self, token):
        response = await self.http.post(
            "/oauth/introspect", data={"token": token}, auth=INTROSPECTION
        )
        assert response.status_code == 200, response.text
        return response.json()

    async def is_active(self, tokens):
        return (await self.introspect(tokens["access_token"]))["active"]


@asynccontextmanager
async def running(database_url, *, rates=None, litestar=None, issuer_path="", **options):
    """Serve on a database, which may be another running server's. `options` are the config's."""
    port, web, database = free_port(), FakeWeb(), Database(database_url)
    defaults = {
        "issuer": f"http://127.0.0.1:{port}{issuer_path}",
        "secret_keys": [SECRET_KEY],
        "resources": [SHOP, SHOP_API],
        "resource_servers": [ResourceServer(client_id=INTROSPECTION[0], secret=INTROSPECTION[1])],
    }
    oauth = OAuthPlugin(OAuthConfig(**defaults | options), database, rates, fetcher=web.fetcher)
    app = Litestar(
        plugins=[oauth], logging_config=ProcessLogging(), openapi_config=None, **litestar or {}
    )
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(database.lifespan())
        await migrations.upgrade(database)
        url = await stack.enter_async_context(serve(app, port))
        server = Server(url, oauth, database, web, stack)
        server.ada = None if "users" in options else await oauth.users.add("ada", PASSWORD)
        yield server
