"""From a call's arguments to a path that leads to its own handler, and to no other."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from litestar import Litestar
from litestar.enums import ParamType
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.utils import normalize_path

from mcp_core.context import RequestContext
from mcp_core.errors import ArgumentError
from mcp_core.routes.bodies import as_text
from mcp_core.routes.parameters import Inputs


class PathError(ArgumentError):
    """The values for the path lead to no route, or to another one."""


class _Path:
    """One of a handler's paths."""

    def __init__(self, route: HTTPRoute, inputs: Inputs) -> None:
        names = {p.wire_name: p.name for p in inputs.parameters if p.where is ParamType.PATH}
        self.route = route
        self.arguments = {names[name] for name in route.path_parameters if name in names}
        self._segments = [each if isinstance(each, str) else "" for each in route.path_components]
        self._slots = [
            (index, names.get(each.name), each.type is Path)
            for index, each in enumerate(route.path_components)
            if not isinstance(each, str)
        ]

    def fill(self, ctx: RequestContext, values: Mapping[str, Any]) -> str:
        segments = self._segments.copy()
        for index, name, takes_slashes in self._slots:
            if name is None:  # bound by the endpoint, whose path starts as the route's does
                segments[index] = ctx.scope["path"].split("/")[index + 1]
            elif type(value := values[name]) is int:
                segments[index] = str(value)
            else:
                segments[index] = _segment(name, as_text(value), takes_slashes)
        return "/" + "/".join(segments)


class Paths:
    """All the paths of one handler. A call takes the one that has exactly its arguments."""

    def __init__(
        self,
        app: Litestar,
        handler: HTTPRouteHandler,
        method: str,
        routes: Sequence[HTTPRoute],
        inputs: Inputs,
    ) -> None:
        self._app, self._handler, self._method = app, handler, method
        shortest_first = sorted(routes, key=lambda route: (len(route.path), route.path))
        self._paths = [_Path(route, inputs) for route in shortest_first]
        self._arguments = set().union(*(path.arguments for path in self._paths))
        self.fixed = None if any(r.path_parameters for r in routes) else shortest_first[0].path
        """The path of every call, if it has no parameter."""

    def make(self, ctx: RequestContext, values: Mapping[str, Any], room: int) -> str:
        """A path over `room` characters is returned unchecked, for the caller to refuse."""
        chosen = self._paths[0] if len(self._paths) == 1 else self._choose(values)
        path = chosen.fill(ctx, values)
        if len(path) <= room and not self._leads_to(chosen.route, path):
            names = " or ".join(sorted(chosen.arguments))
            raise PathError(
                f"Invalid arguments. {names}: the value is not of the right form, "
                "or is a word that this path reserves."
            )
        return path

    def _leads_to(self, route: HTTPRoute, path: str) -> bool:
        try:
            found = self._app.asgi_router.handle_routing(path=path, method=self._method)
        except (HTTPException, ArithmeticError):  # Decimal's way to refuse a text
            return False
        return found[1] is self._handler and found[4] == route.path_format

    def _choose(self, values: Mapping[str, Any]) -> _Path:
        given = {name for name in self._arguments if values.get(name) is not None}
        for path in self._paths:
            if path.arguments == given:
                return path
        ways = "; ".join(" and ".join(sorted(each.arguments)) or "none" for each in self._paths)
        raise PathError(f"Invalid arguments. Give one of these sets of them: {ways}.")


def _segment(name: str, text: str, takes_slashes: bool) -> str:
    """Only what could also arrive over HTTP, where a slash parts segments and dots are resolved."""
    if takes_slashes:
        text = normalize_path(text)[1:]
    parts = text.split("/")
    if not text or "." in parts or ".." in parts:
        raise PathError(f"Invalid arguments. {name}: it cannot be empty, `.` or `..`.")
    if len(parts) > 1 and not takes_slashes:
        raise PathError(f"Invalid arguments. {name}: it cannot hold a slash.")
    return text
