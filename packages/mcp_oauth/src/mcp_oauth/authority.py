"""The authorization server without its HTTP side: what the endpoints and the commands share."""

from collections.abc import Collection

from app_kit.database import Database
from app_kit.rates import RateLimiter
from mcp_oauth.clients.authentication import ClientAuthentication
from mcp_oauth.clients.client import Details
from mcp_oauth.clients.documents import Documents
from mcp_oauth.clients.fetch import Fetcher
from mcp_oauth.clients.registry import Clients
from mcp_oauth.config import MAX_ACCESS_TOKEN_LIFETIME, OAuthConfig
from mcp_oauth.errors import RefusedError
from mcp_oauth.grants import Grants
from mcp_oauth.keys import Keys
from mcp_oauth.resources import Resources
from mcp_oauth.store import Store
from mcp_oauth.tokens import Tokens
from mcp_oauth.users import Users

COMMAND_LINE = "command-line"  # the client of the tokens that an operator issues


class Authority:
    """Users, clients, grants, tokens and keys, on one database."""

    def __init__(
        self,
        config: OAuthConfig,
        database: Database,
        rates: RateLimiter | None = None,
        *,
        fetcher: Fetcher | None = None,
    ) -> None:
        self.config = config
        self.rates = rates or RateLimiter()
        self.fetcher = fetcher or Fetcher()
        self.store = store = Store(database)
        self.resources = Resources(config.resources)
        self.users = Users(store, config)
        documents = Documents(config, self.fetcher, self.rates)
        self.clients = Clients(store, config, self.resources, documents)
        self.client_authentication = ClientAuthentication(store, config, self.clients, documents)
        self.grants = Grants(store, config)
        self.keys = Keys(store, config.secret_keys)
        self.tokens = Tokens(store, config, self.resources, self.users, self.keys)

    async def issue_token(
        self,
        name: str,
        scopes: Collection[str] | None = None,
        resource: str | None = None,
        lifetime: int | None = None,
    ) -> str:
        """An access token for a user, with no sign-in. By default it has all that they may have."""
        user = await self.users.get(await self.users.id_of(name))
        if user is None:
            raise RefusedError(f"{name} is disabled.")
        target = self.resources.find(resource)
        if target is None:
            known = ", ".join(each.url for each in self.config.resources)
            raise RefusedError(f"{resource} is not a resource of this server. It has {known}.")
        allowed = target.resource.allowed_scopes(user.scopes)
        if refused := sorted(set(scopes or ()) - set(allowed)):
            raise RefusedError(
                f"{name} cannot have {', '.join(refused)} at {target.audience}. "
                f"Allowed there: {', '.join(allowed) or 'no scope'}."
            )
        lifetime = self.config.access_token_lifetime if lifetime is None else lifetime
        if not 0 < lifetime <= MAX_ACCESS_TOKEN_LIFETIME:
            raise RefusedError(f"A token can live 1 to {MAX_ACCESS_TOKEN_LIFETIME} seconds.")
        await self.clients.add(Details(client_name="Command line"), COMMAND_LINE, if_missing=True)
        granted = target.resource.allowed_scopes(user.scopes, scopes)
        reply = await self.tokens.issue(COMMAND_LINE, user, target.audience, granted, lifetime)
        return str(reply["access_token"])
