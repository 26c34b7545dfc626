"""The one place that assembles servers from an app, and gives each its endpoint."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from click import Group
from litestar import Litestar, route
from litestar.config.app import AppConfig
from litestar.exceptions import NotFoundException
from litestar.plugins import CLIPlugin, InitPlugin
from litestar.types import Method, Scope
from litestar.utils import join_paths

from app_kit.locales import Translations
from app_kit.rates import RateLimiter
from mcp_core.auth import Gate
from mcp_core.auth.scopes import ENDPOINT_OPT
from mcp_core.cards import with_ui
from mcp_core.catalog import Entry, Toolbox
from mcp_core.classes import compile_classes
from mcp_core.config import Config
from mcp_core.errors import DeclarationError
from mcp_core.live import Live
from mcp_core.routes import compile_routes, prepare_app
from mcp_core.server import Server, logger
from mcp_core.telemetry import Telemetry
from mcp_core.toolboxes import toolbox_tools
from mcp_core.transport.admission import Admission
from mcp_core.transport.cors import exempt_from_app_cors
from mcp_core.transport.shortcut import add_shortcut

OWN_LOCALES = Path(__file__).parent / "locales"


async def mcp_endpoint() -> None:
    """The handler of an endpoint's route, which only lends it a name."""


class MCPPlugin(Config, InitPlugin, CLIPlugin):
    """Serves an app's exposed routes and classes over MCP. `Config` lists the arguments."""

    _app: Litestar | None = None

    def on_app_init(self, app_config: AppConfig) -> AppConfig:
        self.check()
        if sum(isinstance(plugin, MCPPlugin) for plugin in app_config.plugins) > 1:
            raise DeclarationError(
                "MCPPlugin",
                "an app takes one, since each would serve every exposed route under its own "
                "`auth`. For a second server, give a controller an `endpoint`, or use another app.",
            )
        prepare_app(app_config, self)
        self.live  # noqa: B018 - made now, for `notify` in a job that only imports the app
        app_config.lifespan.append(self._lifespan)
        app_config.on_startup.append(self._observe)  # the app's own hooks may set the providers
        app_config.after_exception.append(self._explain_absence)
        return app_config

    def on_cli_init(self, cli: Group) -> None:
        from mcp_core.cli import mcp  # the commands import this module

        cli.add_command(mcp)

    @cached_property
    def live(self) -> Live:
        return Live(self)

    @cached_property
    def translations(self) -> Translations:
        theirs = [] if self.locales is None else [Path(self.locales)]
        if not all(folder.is_dir() for folder in theirs):
            raise DeclarationError("MCPPlugin", f"create the locales folder {self.locales}.")
        return Translations(*theirs, default=self.default_locale, built_in=OWN_LOCALES)

    def servers(self, app: Litestar) -> dict[str, Server]:
        """Each server by its path, the global one first. The first call compiles and mounts them.

        That is at start-up, because layered options are merged only once the app is built.
        """
        if self._app is None:
            self._servers = self._compile(app)
            self.live.check([*self._servers.values()])
            self._rates = RateLimiter(self.redis_url)
            if app.cors_config:
                exempt_from_app_cors(app, ENDPOINT_OPT)
            for path, server in self._servers.items():
                self._mount(app, path, server)
            self._app = app
        if self._app is not app:
            raise DeclarationError("MCPPlugin", "it already serves an app. Make one for each.")
        return self._servers

    def _compile(self, app: Litestar) -> dict[str, Server]:
        from_routes, endpoints = compile_routes(app, self)
        servers = {self.path: self._server(self, [*from_routes, *compile_classes(app, self)])}
        shared = {field.name: getattr(self, field.name) for field in fields(self)}
        for endpoint in endpoints:
            own: dict[str, Any] = {
                "name": endpoint.name,
                "path": endpoint.path,
                "title": endpoint.title,
                "instructions": endpoint.instructions,
                "toolboxes": False,
            }
            if endpoint.path in servers:
                problem = f"{endpoint.path} is taken. Name another sub-path with `endpoint`."
                raise DeclarationError(endpoint.name, problem)
            servers[endpoint.path] = self._server(Config(**shared | own), endpoint.entries)
        return servers

    def _server(self, config: Config, items: Sequence[Entry | Toolbox]) -> Server:
        built_in = toolbox_tools(items, config, self.translations)
        return Server(config, with_ui([*built_in, *items], config), self.translations, self.live)

    def _mount(self, app: Litestar, path: str, server: Server) -> None:
        gate = Gate(self.auth, self.path, path) if self.auth else None
        opt = {ENDPOINT_OPT: True}
        if self.auth and not isinstance(self.auth.verifier, str):
            opt["exclude_from_auth"] = True
        # The route gives the endpoint its place in the app: the path, the middleware, the guards.
        # Its last middleware then answers, since an ASGI route cannot have path parameters.
        # That is before Litestar's layers for CSRF and allowed hosts, whose jobs admission does,
        # and for compression, which could hold a stream back.
        admission = Admission(server, gate, self._rates)
        methods: list[Method] = ["GET", "POST", "DELETE", "OPTIONS"]
        declare = route(
            path,
            http_method=methods,
            opt=opt,
            middleware=[lambda app: admission],
            include_in_schema=False,
        )
        app.register(declare(mcp_endpoint))
        if self.user is None:  # it may raise what only the app's exception handlers can answer
            add_shortcut(app, join_paths([app.path, path]), admission)
        if gate:
            gate.publish(app)

    async def _observe(self, app: Litestar) -> None:
        telemetry = Telemetry.of(app)
        for server in self.servers(app).values():
            server.telemetry = telemetry

    async def _explain_absence(self, error: Exception, scope: Scope) -> None:
        is_asked_for = scope["path"].rstrip("/").endswith(self.path.rstrip("/"))
        if self._app is None and is_asked_for and isinstance(error, NotFoundException):
            logger.error(
                "There is no MCP endpoint, because the app's lifespan has not run. If the app is "
                "mounted in another, enter `app.lifespan()` from the outer app's lifespan."
            )

    @asynccontextmanager
    async def _lifespan(self, app: Litestar) -> AsyncIterator[None]:
        self.servers(app)
        try:
            async with self.live.running(app):
                yield
        finally:
            await self._rates.aclose()
            if self.auth:
                await self.auth.aclose()
