"""A small MCP server and our authorization server, for real clients to sign in to."""

from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from litestar import Controller, Litestar, Request, get, post
from litestar.params import FromPath

from app_kit.database import Database
from mcp_core import (
    IntrospectionVerifier,
    JWTVerifier,
    MCPPlugin,
    OAuth,
    mcp_options,
    require_scopes,
)
from mcp_oauth import OAuthConfig, OAuthPlugin, ProtectedResource, ResourceServer
from mcp_oauth.migrations import migrations
from mcp_oauth.testing import cheap_passwords
from tests.support import wire
from tests.support.servers import free_port, serve

PASSWORD = "a long enough password"
SECRET = "s" * 40
READ, WRITE = "notes:read", "notes:write"


def caller(request):
    return {"user": request.user, "scopes": sorted({READ, WRITE} & set(request.auth.scopes))}


@get("/whoami", opt=mcp_options())
async def whoami(request: Request) -> dict[str, object]:
    """Name the caller."""
    return caller(request)


@post("/notes", opt=mcp_options(), guards=[require_scopes(WRITE)])
async def add_note(request: Request) -> dict[str, object]:
    """Add a note."""
    return caller(request)


class TeamController(Controller):
    """One team's notes."""

    path = "/teams/{team:str}"
    opt = mcp_options(endpoint=True)

    @post("/notes", guards=[require_scopes(WRITE)])
    async def add(self, team: FromPath[str], request: Request) -> dict[str, object]:
        """Add a note for the team."""
        return {"team": team, "audience": request.auth.resource}


def notes_app(resource, issuer, verifier, *plugins, **app):
    auth = OAuth(
        resource=resource, authorization_servers=[issuer], verifier=verifier, required_scopes=[READ]
    )
    return Litestar(
        [whoami, add_note, TeamController],
        plugins=[MCPPlugin(name="notes", auth=auth), *plugins],
        logging_config=None,
        **app,
    )


def behind_proxy(app, prefix):
    """As a proxy that forwards only what is under `prefix`, and strips that."""

    async def proxy(scope, receive, send):
        if scope["type"] == "http":
            path = scope["path"]
            path = path.removeprefix(prefix) if path.startswith(f"{prefix}/") else "/not-forwarded"
            scope = scope | {"path": path, "raw_path": path.encode()}
        await app(scope, receive, send)

    return proxy


@dataclass
class Deployment:
    base: str
    issuer: str
    oauth: OAuthPlugin

    @property
    def url(self):
        return f"{self.base}/mcp"


@asynccontextmanager
async def deployed(folder, check="tables", *, port=None, stripped="", app_path="", **config):
    """Both servers: one app if tokens are checked in the `tables`, else two, on two ports."""
    port = port or free_port()
    issuer_port = port if check == "tables" else free_port()
    base, issuer = f"http://127.0.0.1:{port}{stripped}{app_path}", f"http://127.0.0.1:{issuer_port}"
    scopes = {READ: "Read notes", WRITE: "Add notes"}
    resource = ProtectedResource(
        url=f"{base}/mcp", name="Notes", scopes=scopes, default_scopes=[READ]
    )
    database = Database(f"sqlite:///{folder / 'auth.sqlite3'}")
    oauth = OAuthPlugin(
        OAuthConfig(
            issuer=issuer,
            secret_keys=[SECRET],
            resources=[resource],
            resource_servers=[ResourceServer(client_id="notes", secret=SECRET)],
            **config,
        ),
        database,
    )
    async with AsyncExitStack() as stack:
        stack.enter_context(cheap_passwords())
        await stack.enter_async_context(database.lifespan())
        await migrations.upgrade(database)
        await oauth.users.add("ada", PASSWORD)
        if check == "tables":
            app = notes_app(resource.url, issuer, oauth.verifier(), oauth)
        else:
            alone = Litestar(plugins=[oauth], logging_config=None)
            await stack.enter_async_context(serve(alone, issuer_port))
            app = notes_app(resource.url, issuer, verifier_of(check, issuer), path=app_path)
        await stack.enter_async_context(serve(behind_proxy(app, stripped), port))
        yield Deployment(base, issuer, oauth)


def verifier_of(check, issuer, **options):
    if check == "jwt":
        return JWTVerifier(issuer)
    return IntrospectionVerifier(issuer, client_id="notes", client_secret=SECRET, **options)


async def status_at(url, token):
    async with wire.http_client() as http:
        response = await http.post(url, **wire.request("tools/list", headers=wire.bearer(token)))
    return response.status_code
