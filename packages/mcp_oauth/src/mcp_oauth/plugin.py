"""The Litestar plugin: every route of the authorization server, in one place."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from litestar import Litestar, Router
from litestar.config.app import AppConfig
from litestar.handlers import HTTPRouteHandler
from litestar.plugins import InitPlugin

from app_kit.urls import well_known_path
from mcp_oauth.authority import Authority
from mcp_oauth.endpoints import discovery, introspection, registration, revocation, token
from mcp_oauth.endpoints.routing import json_route
from mcp_oauth.keys import JWKS_MAX_AGE
from mcp_oauth.pages import account, authorize, login
from mcp_oauth.pages.routing import page_route
from mcp_oauth.pages.site import Site
from mcp_oauth.purge import purging

if TYPE_CHECKING:
    from mcp_oauth.verifier import TableVerifier

_METADATA = "oauth-authorization-server"


class OAuthPlugin(Authority, InitPlugin):
    """Serves an authorization server under `/oauth/`. The database must be migrated."""

    def on_app_init(self, app_config: AppConfig) -> AppConfig:
        """Add the routes, out of reach of the app's own authentication and CSRF middleware."""
        router = Router(
            "/",
            route_handlers=[*self._endpoints(), *self._pages()],
            include_in_schema=False,
            opt={"exclude_from_auth": True, "exclude_from_csrf": True},
        )
        app_config.route_handlers.append(router)
        app_config.lifespan.append(self._lifespan)
        return app_config

    def verifier(self) -> "TableVerifier":
        """A `TokenVerifier` for a resource server that shares this database."""
        from mcp_oauth.verifier import TableVerifier  # it imports `mcp`, which takes over a second

        # An app's directory answers for one user at a time, so checking ahead would save nothing.
        return TableVerifier(self.tokens, check_ahead=self.config.users is None)

    def _endpoints(self) -> list[HTTPRouteHandler]:
        at = self._paths
        metadata = sorted(
            {f"/.well-known/{_METADATA}", well_known_path(self.config.issuer, _METADATA)}
        )
        routes = [
            json_route(self, "GET", metadata, discovery.metadata, max_age=JWKS_MAX_AGE),
            json_route(self, "GET", at("jwks"), discovery.jwks, max_age=JWKS_MAX_AGE),
            json_route(self, "POST", at("token"), token.token),
            json_route(self, "POST", at("revoke"), revocation.revoke),
            json_route(self, "POST", at("introspect"), introspection.introspect, cors=False),
        ]
        if self.config.registration:
            register, size = registration.register, self.config.max_metadata_size
            routes.append(
                json_route(self, "POST", at("register"), register, status=201, max_size=size)
            )
        return routes

    def _pages(self) -> list[HTTPRouteHandler]:
        site, at = Site(self), self._paths
        routes = [
            page_route(site, at("authorize"), get=authorize.ask, post=authorize.decide),
            page_route(site, at("login"), get=login.show, post=login.submit),
            page_route(site, at("logout"), get=login.confirm_logout, post=login.logout),
            page_route(site, at("account"), get=account.show, post=account.disconnect),
            page_route(site, at("password"), get=account.ask_password, post=account.set_password),
        ]
        for provider in self.config.providers:
            from mcp_oauth.pages.upstream import Upstream  # Authlib's client is slow to import

            upstream = Upstream(provider, self)
            routes.append(page_route(site, at(f"login/{provider.id}"), post=upstream.leave))
            routes.append(page_route(site, at(upstream.callback), get=upstream.come_back))
        return routes

    def _paths(self, endpoint: str) -> list[str]:
        """With and without the issuer's own path, which a proxy may or may not strip."""
        return sorted({f"/oauth/{endpoint}", urlsplit(self.config.url(endpoint)).path})

    @asynccontextmanager
    async def _lifespan(self, app: Litestar) -> AsyncIterator[None]:
        await self.keys.encrypt_anew()
        async with purging(self.store):
            yield
