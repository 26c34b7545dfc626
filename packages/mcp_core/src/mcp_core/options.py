"""What a route or a class says about itself, in one vocabulary for both."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypedDict, Unpack, get_args

import msgspec
from msgspec import Struct

from mcp_core.errors import DeclarationError
from mcp_core.limits import MIB

Behaviour = Literal[
    "read_only", "additive", "destructive", "idempotent", "open_world", "closed_world"
]
Visibility = Literal["both", "model", "card"]

_CONTRADICTIONS = [
    {"read_only", "additive"},
    {"read_only", "destructive"},
    {"additive", "destructive"},
    {"open_world", "closed_world"},
]
_PREFIX = "mcp."
_MARKER = "mcp.options"


class Icon(Struct, frozen=True):
    """An image for clients to show. `src` is an HTTPS or `data:` URL, or a file in `ui_base`."""

    src: str
    sizes: Sequence[str] = ()
    theme: Literal["light", "dark"] | None = None
    mime_type: str | None = None


class Card(Struct, frozen=True):
    """An HTML file in `ui_base` that shows a tool's result, and what its frame may do."""

    path: str
    connect_domains: Sequence[str] = ()
    resource_domains: Sequence[str] = ()
    frame_domains: Sequence[str] = ()
    base_uri_domains: Sequence[str] = ()
    permissions: Sequence[Literal["camera", "microphone", "geolocation", "clipboard_write"]] = ()
    domain: str | None = None
    prefers_border: bool | None = None


class Declared(TypedDict, total=False):
    """The keywords of `mcp_options`."""

    hide: bool
    root: bool
    name: str
    title: str
    description: str
    icons: Sequence[Icon]
    behaviour: Behaviour | Sequence[Behaviour]
    resource: str
    mime_type: str
    cache_ttl: float
    max_bytes: int
    endpoint: bool | str
    complete: Mapping[str, Callable[..., Any]]
    subscribe: bool
    long_running: bool
    ui: str | Card
    visibility: Visibility


class Options(Struct, frozen=True, kw_only=True):
    """The same, checked, with every default filled in."""

    hide: bool = False
    root: bool | None = None
    name: str | None = None
    title: str | None = None
    description: str | None = None
    icons: tuple[Icon, ...] = ()
    behaviour: frozenset[Behaviour] = frozenset()
    resource: str | None = None
    mime_type: str | None = None
    cache_ttl: float = 0
    max_bytes: int = 16 * MIB
    endpoint: bool | str = False
    complete: Mapping[str, Any] = {}
    subscribe: bool = False
    long_running: bool = False
    ui: str | Card | None = None
    visibility: Visibility = "both"


def mcp_options(**options: Unpack[Declared]) -> dict[str, Any]:
    """Expose routes over MCP: `opt=mcp_options(...)` on an app, router, controller or handler.

    The keys are flat so that Litestar merges them with the other layers' one by one.
    """
    check_options(options, "mcp_options()")
    return {_MARKER: True} | {_PREFIX + name: value for name, value in options.items()}


def declared_in(opt: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """The keywords that `mcp_options` put in one layer's `opt`, or None if it was not called."""
    if not opt or _MARKER not in opt:
        return None
    return {
        name: opt[_PREFIX + name] for name in Options.__struct_fields__ if _PREFIX + name in opt
    }


def check_options(declared: Mapping[str, Any], place: str) -> Options:
    """Turn declared keywords into `Options`, or say what is wrong with them."""
    for name in declared.keys() - Options.__struct_fields__:
        nearest = get_close_matches(name, Options.__struct_fields__, n=1, cutoff=0)[0]
        raise DeclarationError(place, f"there is no option {name!r}. Did you mean {nearest!r}?")
    behaviour = declared.get("behaviour", ())
    behaviour = {behaviour} if isinstance(behaviour, str) else set(behaviour)
    for word in behaviour - set(get_args(Behaviour)):
        words = ", ".join(get_args(Behaviour))
        raise DeclarationError(place, f"{word!r} is not a behaviour. Choose from {words}.")
    for pair in _CONTRADICTIONS:
        if pair <= behaviour:
            both = " and ".join(sorted(pair))
            raise DeclarationError(place, f"the behaviours {both} contradict. Keep one of them.")
    try:
        options = msgspec.convert({**declared, "behaviour": behaviour}, Options)
    except msgspec.ValidationError as error:
        raise DeclarationError(place, f"an option has the wrong type or value. {error}") from None
    if options.max_bytes < 1 or options.cache_ttl < 0:
        raise DeclarationError(place, "make max_bytes positive, and cache_ttl zero or more.")
    return options
