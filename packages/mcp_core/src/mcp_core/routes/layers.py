"""Which routes are exposed, and with what options: the nearest layer wins, key by key."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from litestar import Controller, Litestar
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.utils import join_paths
from msgspec import Struct

from mcp_core.docstrings import describe
from mcp_core.errors import DeclarationError
from mcp_core.names import snake_case
from mcp_core.options import Options, check_options, declared_in
from mcp_core.routes.prompts import PromptHandler

_OF_ITS_OWN_LAYER = ("name", "title", "description", "endpoint")


class Group(Struct, frozen=True, kw_only=True, eq=False):
    """A controller, at one place in the app."""

    name: str
    place: str
    options: Options
    """Of its toolbox, or of its own server."""
    declared: dict[str, Any]
    base: str
    """Its path, with the app's own prefix."""
    attributes: dict[Any, tuple[str, HTTPRouteHandler]]
    """By `_identity`: the name in the class, and the handler as it was written."""


class Exposed(Struct, frozen=True, kw_only=True):
    handler: HTTPRouteHandler
    routes: list[HTTPRoute]
    function: Any
    controller: Controller | None
    name: str
    """The function's name, or the method's."""
    place: str
    declared: dict[str, Any]
    own: dict[str, Any]
    """The part of `declared` that the handler states itself."""
    group: Group | None
    is_global: bool
    is_on_endpoint: bool


def find_exposed(app: Litestar) -> Iterator[Exposed]:
    routes_of: dict[HTTPRouteHandler, list[HTTPRoute]] = {}
    for route in app.routes:
        if isinstance(route, HTTPRoute):
            for handler in {each: None for each, _ in route.route_handler_map.values()}:
                routes_of.setdefault(handler, []).append(route)
    groups: dict[object, Group] = {}
    for handler, routes in routes_of.items():
        if isinstance(handler, PromptHandler) or handler.resolve_include_in_schema():
            exposed = _expose(handler, routes, groups)
            if exposed is not None and (exposed.is_global or exposed.is_on_endpoint):
                yield exposed


def _expose(
    handler: HTTPRouteHandler, routes: list[HTTPRoute], groups: dict[object, Group]
) -> Exposed | None:
    function: Any = handler.fn
    while not inspect.isroutine(function) and hasattr(function, "func"):
        function = function.func  # under `sync_to_thread`, or a partial
    controller = getattr(function, "__self__", None)
    layers = handler.ownership_layers[:-1]
    above = [declared_in(layer.opt) for layer in layers]
    group, name, place = None, handler.handler_name, str(handler)
    own, nearest = _own(handler, above), []
    if isinstance(controller, Controller):
        if handler.owner not in groups:
            groups[handler.owner] = _group(controller, layers)
        group = groups[handler.owner]
        function = function.__func__
        if written := group.attributes.get(_identity(function, handler)):
            name, own = written[0], declared_in(written[1].opt)
        place = f"{group.place}.{name}"
        nearest = [_declared_by(type(controller))]
        above.pop()
    if all(each is None for each in (*above, *nearest, own)):
        return None

    own = own or {}
    if "endpoint" in own or any(each and "endpoint" in each for each in above):
        raise DeclarationError(place, "only a controller can have an `endpoint`. Move it to one.")
    inherited = _merge([*above, *nearest])
    if "resource" in inherited:
        raise DeclarationError(place, "move `resource` from the layer above to one GET handler.")
    declared = {k: v for k, v in inherited.items() if k not in _OF_ITS_OWN_LAYER} | own
    has_endpoint = group is not None and bool(group.options.endpoint)
    if group is not None and has_endpoint:
        # What the layers above say is about the global server, and is no consent to join it.
        is_global = (group.declared | own).get("hide") is False
    else:
        is_global = not declared.get("hide")
    return Exposed(
        handler=handler,
        routes=routes,
        function=function,
        controller=controller if group else None,
        name=name,
        place=place,
        declared=declared,
        own=own,
        group=group,
        is_global=is_global,
        is_on_endpoint=has_endpoint and not own.get("hide"),
    )


def _group(controller: Controller, layers: list[Any]) -> Group:
    cls = type(controller)
    place = f"{cls.__module__}.{cls.__qualname__}"
    declared = _declared_by(cls) or {}
    name = snake_case(cls.__name__.removesuffix("Controller") or cls.__name__)
    icons = _merge([declared_in(layer.opt) for layer in layers[:-1]]).get("icons", ())
    own = {key: declared[key] for key in (*_OF_ITS_OWN_LAYER, "icons") if key in declared}
    members = {key: each for base in reversed(cls.__mro__) for key, each in vars(base).items()}
    return Group(
        name=declared.get("name", name),
        place=place,
        options=check_options({"description": describe(cls)[0], "icons": icons} | own, place),
        declared=declared,
        base=join_paths(layer.path for layer in layers),
        attributes={
            _identity(each.fn, each): (attribute, each)
            for attribute, each in members.items()
            if isinstance(each, HTTPRouteHandler)
        },
    )


def _identity(function: object, handler: HTTPRouteHandler) -> object:
    """What a handler shares with the copies that Litestar makes of it, and with no other."""
    return id(function), frozenset(handler.paths), frozenset(handler.http_methods)


def _declared_by(cls: type[Controller]) -> dict[str, Any] | None:
    """Litestar lets a child's unrelated `opt` erase its parent's, and with it a `hide`."""
    stated = (vars(base).get("opt") for base in cls.__mro__)
    found = (declared_in(opt) for opt in stated if isinstance(opt, Mapping))
    return next((each for each in found if each is not None), None)


def _own(handler: HTTPRouteHandler, above: list[dict[str, Any] | None]) -> dict[str, Any] | None:
    """Litestar has merged the layers' `opt` into the handler's. Its own is what differs."""
    merged, inherited = declared_in(handler.opt), _merge(above)
    if merged is None:
        return None
    return {k: v for k, v in merged.items() if k not in inherited or inherited[k] != v}


def _merge(layers: list[dict[str, Any] | None]) -> dict[str, Any]:
    return {key: value for layer in layers for key, value in (layer or {}).items()}
