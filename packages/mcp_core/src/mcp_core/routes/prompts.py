"""`@prompt()`: a controller's method as an MCP prompt."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from litestar.exceptions import NotFoundException
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Guard, Receive, Scope, Send

from mcp_core.options import Declared, mcp_options
from mcp_core.routes.exchange import EXCHANGE_KEY
from mcp_core.routes.injection import ValueHandler


class PromptHandler(ValueHandler):
    """A route, so that its layers apply to it as to any other, but one that HTTP cannot reach."""


def prompt(
    *,
    guards: Sequence[Guard] | None = None,
    dependencies: Mapping[str, Any] | None = None,
    opt: Mapping[str, Any] | None = None,
    sync_to_thread: bool | None = None,
    **options: Unpack[Declared],
) -> Callable[[Callable[..., Any]], HTTPRouteHandler]:
    """Make a prompt of a method that returns a `str` or a list of `PromptMessage`.

    Its parameters are declared as those of a GET route. The other keywords are Litestar's own,
    and those of `mcp_options`.
    """

    def decorate(function: Callable[..., Any]) -> HTTPRouteHandler:
        return PromptHandler(
            f"/mcp-prompt:{function.__name__}",
            http_method=["GET", "OPTIONS"],  # or Litestar would answer OPTIONS for it
            guards=guards,
            dependencies=dependencies,
            middleware=[_in_process_only],
            opt=mcp_options(**options) | dict(opt or {}),
            sync_to_thread=sync_to_thread,
            include_in_schema=False,
            dto=None,
            return_dto=None,
        )(function)

    return decorate


def _in_process_only(app: ASGIApp) -> ASGIApp:
    async def admit(scope: Scope, receive: Receive, send: Send) -> None:
        if EXCHANGE_KEY not in scope:
            raise NotFoundException
        await app(scope, receive, send)

    return admit
