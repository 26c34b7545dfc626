"""Litestar guards, for classes."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from litestar import Litestar, get
from litestar.types import Guard

from mcp_core.auth import scopes_of
from mcp_core.classes.base import Primitive
from mcp_core.context import RequestContext
from mcp_core.errors import DeclarationError

Admit: TypeAlias = Callable[[RequestContext], Awaitable[None]]
"""Raises unless the caller may go on."""


def guards_of(cls: type[Primitive], app: Litestar, place: str) -> list[Guard]:
    """The app's `require_scopes`, then the guards of each base class, then the class's own.

    The app's other guards have run already, on the endpoint.
    """
    guards = [guard for guard in app.guards if scopes_of([guard])]
    for base in reversed(cls.__mro__):
        own = vars(base).get("guards", ())
        if not isinstance(own, list | tuple) or not all(map(callable, own)):
            raise DeclarationError(place, "make `guards` a list of Litestar guards.")
        guards += [guard for guard in own if guard not in guards]
    return guards


def admission(guards: list[Guard], name: str) -> Admit | None:
    if not guards:
        return None

    @get(name=name, guards=guards)
    async def handler() -> None:
        """What each guard gets as its second argument. No app serves it."""

    only_scopes = all(scopes_of([guard]) for guard in guards)

    async def admit(ctx: RequestContext) -> None:
        if not (only_scopes and ctx.token):  # the server has compared a token's scopes
            await handler.authorize_connection(ctx.connection)

    return admit
