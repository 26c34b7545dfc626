"""Arguments that arrive as text: the variables of a resource's URI, and a prompt's arguments."""

from collections.abc import Mapping
from typing import Any

from litestar.enums import ParamType
from litestar.routes import HTTPRoute
from mcp.shared.uri_template import UriTemplate

from mcp_core.context import RequestContext
from mcp_core.errors import DeclarationError, NotFoundError
from mcp_core.routes.parameters import Inputs, Parameter


class Variables:
    """A template's variables, each matched with a parameter of its route."""

    def __init__(self, template: UriTemplate, inputs: Inputs, route: HTTPRoute, place: str) -> None:
        offered = [each for each in inputs.parameters if each.where is not ParamType.HEADER]
        known = {each.python_name: each for each in offered} | {each.name: each for each in offered}
        names = template.variable_names
        self._bound = {n: route.path_parameters[n] for n in names if n in inputs.bound}
        for name in names:
            if name not in known and name not in self._bound:
                choices = ", ".join(each.name for each in offered) or "none"
                raise DeclarationError(
                    place,
                    f"`resource` has the variable {name!r}, which is no path or query parameter. "
                    f"The route has: {choices}.",
                )
        self.parameters = {name: known[name] for name in names if name not in self._bound}
        for each in inputs.parameters:
            if each.required and each not in self.parameters.values():
                fix = "add it to `resource`" if each in offered else "add it to `forward_headers`"
                raise DeclarationError(place, f"the route needs {each.name!r}, so {fix}.")

    def values(self, ctx: RequestContext, variables: Mapping[str, Any]) -> dict[str, Any]:
        """The route's arguments. A URI may repeat what the endpoint binds, and never change it."""
        for name, definition in self._bound.items():
            text = variables.get(name)
            if text is not None and parse(definition, text) != ctx.scope["path_params"][name]:
                raise NotFoundError("Resource not found")
        values = from_text(self.parameters, variables)
        for each in self.parameters.values():
            if each.required and each.where is ParamType.PATH and each.name not in values:
                raise NotFoundError("Resource not found")
        return values


def from_text(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """The route does the parsing. A list is parted at commas, and a blank optional is absent."""
    values = {}
    for name, each in parameters.items():
        value = given.get(name)
        if value is None or (value == "" and not each.required):
            continue
        if each.schema.get("type") == "array" and isinstance(value, str):
            value = value.split(",")
        elif each.where is ParamType.PATH and isinstance(value, list):
            value = "/".join(map(str, value))
        values[each.name] = value
    return values


def parse(definition: Any, text: Any) -> Any:
    """A path parameter's value as Litestar parses it, or None if it would not."""
    try:
        return definition.parser(text) if definition.parser else text
    except (ValueError, TypeError, ArithmeticError):
        return None
