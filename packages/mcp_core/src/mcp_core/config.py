"""The arguments of `MCPPlugin`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from mcp_core.auth import OAuth
from mcp_core.errors import DeclarationError
from mcp_core.limits import Limits

if TYPE_CHECKING:
    from mcp_core.bus import Bus
    from mcp_core.catalog import Entry
    from mcp_core.context import RequestContext
    from mcp_core.subscriptions import Watcher

T = TypeVar("T")
Soon: TypeAlias = T | Awaitable[T]


@dataclass(kw_only=True, eq=False)
class Config:
    """Every hook may be a plain or an async function. A plain one runs on the event loop."""

    name: str
    auth: OAuth | None
    """Who may call. `None` is public, unless the app's own guard or middleware says otherwise."""
    version: str = "0.1.0"
    title: str | None = None
    instructions: "str | Callable[[RequestContext], Soon[str | None]] | None" = None
    path: str = "/mcp"

    discover: str | None = None
    """A package whose tool, resource and prompt classes are served."""
    primitives: Sequence[type] = ()
    toolboxes: bool = True
    unknown_arguments: Literal["refuse", "ignore"] = "refuse"
    ui_base: Path | str | None = None
    """The folder of cards and icons."""
    locales: Path | str | None = None
    """The folder of `<locale>.po` files."""
    default_locale: str = "en"
    page_size: int = 500
    list_ttl: float = 60
    """Seconds for which a client may keep a list."""

    user: "Callable[[RequestContext], Soon[Any]] | None" = None
    """The app's own user for a verified token, as routes expect it in `request.user`."""
    context: "Callable[[RequestContext], Soon[Mapping[str, Any]]] | None" = None
    locale: "Callable[[RequestContext], Soon[str | None]] | None" = None
    visible_to: "Callable[[RequestContext, Entry], Soon[bool]] | None" = None
    on_error: Callable[[Exception, Mapping[str, str | None]], Soon[None]] | None = None

    public_url: str | None = None
    """Where clients reach the server. With `auth`, its resource URL says so already."""
    allowed_hosts: Sequence[str] = ()
    allowed_origins: Sequence[str] = ()
    forward_headers: Sequence[str] = ("Authorization", "Cookie", "X-API-Key")
    """Headers of the MCP request that a route receives."""
    result_headers: Sequence[str] = ("Location", "Link", "ETag", "X-Total-Count")
    """Headers of a route's response that the model sees."""
    limits: Limits = field(default_factory=Limits)

    watchers: "Sequence[Watcher]" = ()
    recheck_seconds: float = 30
    """How often a subscriber's access is checked again, and a lost change is caught."""
    redis_url: str | None = field(default=None, repr=False)
    """Where workers share events and rates. Without it, each worker keeps its own."""
    bus: "Bus | None" = None
    secret_keys: Sequence[str] = field(default=(), repr=False)
    """What seals the state that clients carry, the newest first. All workers need the same."""

    def check(self) -> None:
        """Refuse the values that would pass start-up and then misbehave."""
        self.limits.check()
        for name in ("allowed_hosts", "allowed_origins", "forward_headers", "result_headers"):
            if isinstance(value := getattr(self, name), str):
                raise DeclarationError("MCPPlugin", f"{name} takes a list: write [{value!r}].")
        rules = {
            "page_size must be 1 or more": self.page_size >= 1,
            "list_ttl must be 0 or more, and finite": 0 <= self.list_ttl < inf,
            "recheck_seconds must be above 0": self.recheck_seconds > 0,
            "version must be a string": isinstance(self.version, str),
            'unknown_arguments must be "refuse" or "ignore"': (
                self.unknown_arguments in ("refuse", "ignore")
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise DeclarationError("MCPPlugin", f"{rule}.")
