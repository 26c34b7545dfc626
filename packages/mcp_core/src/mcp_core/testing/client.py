"""A client for a whole app."""

from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from litestar import Litestar
from mcp import Client, MCPError
from mcp_types import CallToolResult, GetPromptResult, ReadResourceResult

from mcp_core.inprocess import Target, connect
from mcp_core.schemas.typed import encode
from mcp_core.testing.outcome import Outcome, R, outcome_of


class AppClient:
    """One caller of an app. A crash is raised again here, where a real client gets its mask."""

    def __init__(self, sdk: Client, crashes: dict[str, Exception]) -> None:
        self.sdk = sdk
        """The official client, for everything else."""
        self.list_tools = sdk.list_tools
        self.list_resources = sdk.list_resources
        self.list_resource_templates = sdk.list_resource_templates
        self.list_prompts = sdk.list_prompts
        self.complete = sdk.complete
        self.listen = sdk.listen
        self._crashes = crashes

    async def call_tool(
        self, name: str, arguments: Mapping[str, Any] | None = None, **options: Any
    ) -> Outcome[CallToolResult]:
        """`options` are the official client's, such as `progress_callback`."""
        sent = msgspec.json.decode(encode(arguments or {}))
        return await self._outcome(self.sdk.call_tool(name, sent, **options))

    async def read_resource(self, uri: str) -> Outcome[ReadResourceResult]:
        return await self._outcome(self.sdk.read_resource(uri))

    async def get_prompt(
        self, name: str, arguments: Mapping[str, Any] | None = None
    ) -> Outcome[GetPromptResult]:
        """A prompt's arguments travel as text, so any other value is sent as its JSON."""
        sent = {key: as_text(value) for key, value in (arguments or {}).items()}
        return await self._outcome(self.sdk.get_prompt(name, sent))

    async def _outcome(self, request: Awaitable[R]) -> Outcome[R]:
        outcome: Outcome[R]
        try:
            outcome = outcome_of(await request)
        except MCPError as failure:
            outcome = Outcome(failure.message, is_error=True, error=failure.error)
        for reference in self._crashes if outcome.is_error else ():
            if reference in outcome.text:
                raise self._crashes.pop(reference)
        return outcome


@asynccontextmanager
async def mcp_client(
    app: Litestar,
    *,
    user: str | None = None,
    scopes: Iterable[str] | None = None,
    claims: Mapping[str, Any] | None = None,
    locale: str | None = None,
    headers: Mapping[str, str] | None = None,
    path: str | None = None,
    lifespan: bool = True,
    **options: Any,
) -> AsyncIterator[AppClient]:
    """A client for a whole app, as `user` with `scopes`.

    Args:
        app: An app with `MCPPlugin`.
        user: The token's subject. With neither this nor `scopes`, there is no token.
        scopes: By default, only those that every request needs.
        claims: The token's other claims.
        locale: An `Accept-Language`.
        headers: More headers for each request, as for an app that has its own authentication.
        path: A controller's own endpoint, such as `/accounts/7/mcp`.
        lifespan: Whether to start the app. Clients that overlap share one start.
        options: For the official client, such as `elicitation_callback` or `mode="legacy"`.
    """
    target = Target(
        app, path=path, user=user, scopes=scopes, claims=claims, locale=locale, headers=headers
    )
    target.crashes = {}
    async with connect(target, lifespan=lifespan, **options) as sdk:
        yield AppClient(sdk, target.crashes)


def as_text(value: object) -> str:
    plain = msgspec.json.decode(data := encode(value))
    return plain if isinstance(plain, str) else data.decode()
