"""An app's routes, shared out among the global server and the controllers' own."""

from collections.abc import Sequence

from litestar import Litestar
from litestar.utils import join_paths, normalize_path
from msgspec import Struct

from mcp_core.catalog import Entry, Toolbox
from mcp_core.config import Config
from mcp_core.errors import DeclarationError
from mcp_core.routes.annotations import Describer
from mcp_core.routes.commits import watch_commits
from mcp_core.routes.entries import RouteEntries
from mcp_core.routes.exemption import check_user_hook
from mcp_core.routes.layers import Exposed, Group, find_exposed
from mcp_core.routes.outputs import Outputs
from mcp_core.routes.preparation import check_context_name, leave_crashes_to_the_server


class ControllerEndpoint(Struct, frozen=True, kw_only=True):
    """A controller that is an MCP server of its own."""

    path: str
    """A Litestar path, without the app's own prefix."""
    name: str
    title: str | None
    instructions: str | None
    entries: Sequence[Entry]


def compile_routes(
    app: Litestar, config: Config
) -> tuple[list[Entry | Toolbox], list[ControllerEndpoint]]:
    """The global server's share of the app's routes, and the controllers' own servers."""
    check_context_name(app)
    leave_crashes_to_the_server(app)
    watch_commits(app)
    describer = Describer(output=False, closed=config.unknown_arguments == "refuse")
    outputs = Outputs(app)
    entries: list[Entry] = []
    toolboxes: dict[Group, Toolbox] = {}
    served: dict[Group, list[Entry]] = {}
    seen: dict[object, Exposed] = {}
    for route in find_exposed(app):
        check_user_hook(app, config, route.handler, route.place)
        group, output = route.group, outputs.of(route.handler)
        if route.is_global:
            _check_once(route, seen)
            entries += RouteEntries(app, config, route, describer).compile(output)
            if group is not None:
                toolboxes[group] = Toolbox(
                    name=group.name, place=group.place, options=group.options
                )
        if group is not None and route.is_on_endpoint:
            bound = [n for n in route.routes[0].path_parameters if _is_in(group.base, n)]
            own = RouteEntries(app, config, route, describer, bound).compile(output)
            served.setdefault(group, []).extend(own)
    endpoints = [_endpoint(app, group, own) for group, own in served.items()]
    return [*entries, *toolboxes.values()], endpoints


def _check_once(route: Exposed, seen: dict[object, Exposed]) -> None:
    """As under /v1 and /v2. The catalog would refuse the name too, but not know this fix."""
    first = seen.setdefault((id(route.function), route.place, route.declared.get("name")), route)
    if first is not route:
        raise DeclarationError(
            route.place,
            f"it is registered at {first.routes[0].path} and at {route.routes[0].path}. "
            "Give one of the routers `opt=mcp_options(hide=True)`.",
        )


def _is_in(path: str, parameter: str) -> bool:
    return f"{{{parameter}:" in path.replace(" ", "")


def _endpoint(app: Litestar, group: Group, entries: list[Entry]) -> ControllerEndpoint:
    options = group.options
    below = options.endpoint if isinstance(options.endpoint, str) else "/mcp"
    if "{" in below or normalize_path(below) == "/":
        raise DeclarationError(group.place, 'make `endpoint` a fixed sub-path, as in "/assistant".')
    if ":path}" in group.base.replace(" ", ""):
        raise DeclarationError(group.place, "an endpoint cannot follow a parameter of type `path`.")
    full = join_paths([group.base, below])
    for route in app.routes:
        if route.path == full:
            problem = f"a route has the path {full}. Name another sub-path with `endpoint`."
            raise DeclarationError(group.place, problem)
    return ControllerEndpoint(
        path=normalize_path(full.removeprefix(app.path)),
        name=group.name,
        title=options.title,
        instructions=options.description,
        entries=entries,
    )
