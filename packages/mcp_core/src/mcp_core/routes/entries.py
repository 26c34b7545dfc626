"""An exposed route, compiled to the catalog's entries."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from litestar import Litestar
from litestar.enums import ParamType
from msgspec.structs import replace

from mcp_core.auth import scopes_of
from mcp_core.catalog import (
    Complete,
    Entry,
    PromptArgument,
    PromptEntry,
    ResourceEntry,
    ToolEntry,
    parse_template,
)
from mcp_core.config import Config
from mcp_core.context import RequestContext
from mcp_core.docstrings import describe
from mcp_core.errors import DeclarationError, NotFoundError
from mcp_core.options import Behaviour, Options, check_options
from mcp_core.results import Result, prompt_result
from mcp_core.routes.annotations import Describer
from mcp_core.routes.answers import ToolResults, read_result
from mcp_core.routes.calls import Call
from mcp_core.routes.injection import completer, value_of
from mcp_core.routes.layers import Exposed
from mcp_core.routes.outputs import Output, media_type_of, returns_nothing
from mcp_core.routes.parameters import Inputs, Parameter
from mcp_core.routes.paths import PathError
from mcp_core.routes.prompts import PromptHandler
from mcp_core.routes.requests import RequestMaker
from mcp_core.routes.variables import Variables, from_text, parse
from mcp_core.schemas import Arguments, choices_in

_IMPLIED: dict[str, tuple[Behaviour, ...]] = {
    "GET": ("read_only",),
    "PUT": ("idempotent",),
    "DELETE": ("destructive", "idempotent"),
}
_NOT_OPERATIONS = {"HEAD", "OPTIONS", "TRACE"}
_OF_RESOURCES = ("mime_type", "cache_ttl", "subscribe")


class RouteEntries:
    """The entries of one route on one server. `bound` is None on the global server."""

    def __init__(
        self,
        app: Litestar,
        config: Config,
        route: Exposed,
        describer: Describer,
        bound: Collection[str] | None = None,
    ) -> None:
        self._app, self._config, self._route = app, config, route
        handler, self._place = route.handler, route.place
        self._toolbox = route.group.name if route.group and bound is None else None
        self._name = route.declared.get("name") or "_".join(
            filter(None, (self._toolbox, route.name))
        )
        docstring, texts = describe(route.function)
        described = {"title": handler.summary, "description": handler.description or docstring}
        self._options = check_options(described | route.declared, self._place)
        withheld = {name.lower() for name in config.forward_headers}
        withheld |= {app.csrf_config.header_name.lower()} if app.csrf_config else set()
        self._inputs = Inputs(
            handler, route.routes, describer, texts=texts, withheld=withheld, bound=bound or ()
        )

    def compile(self, output: Output | None) -> Iterator[Entry]:
        route, is_prompt = self._route, isinstance(self._route.handler, PromptHandler)
        methods = sorted(route.handler.http_methods - _NOT_OPERATIONS)
        if self._options.resource is None:
            for name in (*_OF_RESOURCES, *(() if is_prompt else ("complete",))):
                if route.own.get(name):
                    raise DeclarationError(self._place, f"`{name}` needs a `resource`. Add one.")
        elif is_prompt or "GET" not in methods:
            raise DeclarationError(self._place, "only a GET route can be a `resource`.")
        else:
            yield self._resource(self._options.resource)
        if is_prompt:
            yield self._prompt()
            return
        for method in methods:
            name = self._name if len(methods) == 1 else f"{self._name}_{method.lower()}"
            yield self._tool(name, method, output)

    def _tool(self, name: str, method: str, output: Output | None) -> ToolEntry:
        options = replace(self._options, subscribe=False)
        if "behaviour" not in self._route.declared:
            options = replace(options, behaviour=frozenset(_IMPLIED.get(method, ())))
        ignores = self._config.unknown_arguments == "ignore"
        arguments = Arguments(self._inputs.schema(), self._place, ignore_unknown=ignores)
        call = self._call(method)
        results = ToolResults(
            name, output, options.max_bytes, is_void=returns_nothing(self._route.handler)
        )

        async def invoke(ctx: RequestContext, given: dict[str, Any]) -> Result:
            done = await call.exchange(ctx, arguments.check(given))
            return results.convert(call.answer(done))

        return ToolEntry(
            **self._shared(name, options),
            invoke=invoke,
            arguments=arguments,
            output_schema=output.schema if output else None,
        )

    def _resource(self, uri: str) -> ResourceEntry:
        template = parse_template(uri, self._place)
        variables = Variables(template, self._inputs, self._route.routes[0], self._place)
        mime_type, max_bytes = self._options.mime_type, self._options.max_bytes
        call = self._call("GET", mime_type)

        async def invoke(ctx: RequestContext, given: dict[str, Any]) -> Result:
            try:
                done = await call.exchange(ctx, variables.values(ctx, given))
            except PathError:
                raise NotFoundError("Resource not found") from None
            return read_result(call.answer(done), ctx.params["uri"], mime_type, max_bytes)

        listed = mime_type or media_type_of(self._route.handler)
        options = replace(self._options, mime_type=listed, ui=None, visibility="both")
        return ResourceEntry(
            **self._shared(self._name, options),
            **self._completion(variables.parameters),
            invoke=invoke,
            template=template,
            variables={name: each.schema for name, each in variables.parameters.items()},
        )

    def _prompt(self) -> PromptEntry:
        parameters = {each.name: each for each in self._inputs.parameters}
        exchange, handler = self._call("GET").exchange, self._route.handler

        async def invoke(ctx: RequestContext, given: dict[str, Any]) -> Result:
            done = await exchange(ctx, from_text(parameters, given))
            return prompt_result(value_of(done, handler))

        options = replace(self._options, subscribe=False, ui=None, visibility="both")
        return PromptEntry(
            **self._shared(self._name, options),
            **self._completion(parameters),
            invoke=invoke,
            arguments=tuple(
                PromptArgument(name, p.required, p.schema.get("title"), p.schema.get("description"))
                for name, p in parameters.items()
            ),
        )

    def _call(self, method: str, mime_type: str | None = None) -> Call:
        app, config, route = self._app, self._config, self._route
        accept = f"{mime_type or 'application/json'}, */*;q=0.8"
        maker = RequestMaker(app, config, route.handler, method, route.routes, self._inputs, accept)
        return Call(app, config, route.handler, self._options, maker)

    def _shared(self, name: str, options: Options) -> dict[str, Any]:
        return {
            "name": name,
            "place": self._place,
            "options": options,
            "scopes": scopes_of(self._route.handler.resolve_guards()),
            "toolbox": self._toolbox,
        }

    def _completion(self, named: Mapping[str, Parameter]) -> dict[str, Any]:
        """A layer's functions serve the routes that have such an argument; a route's own must."""
        for key in self._route.own.get("complete", {}).keys() - {*named, *self._inputs.bound}:
            problem = f"`complete` names {key!r}, but the arguments are {list(named)}."
            raise DeclarationError(self._place, problem)
        return {
            "choices": {key: choices_in(each.schema) for key, each in named.items()},
            "completers": {
                key: self._completer(function, named)
                for key, function in self._options.complete.items()
                if key in named
            },
        }

    def _completer(self, function: Any, named: Mapping[str, Parameter]) -> Complete:
        route, handler = self._route.routes[0], self._route.handler
        if [*inspect.signature(function).parameters][:1] == ["self"]:
            function = partial(function, self._route.controller)

        def path_params(ctx: RequestContext, others: dict[str, str]) -> dict[str, Any]:
            """What guards and dependencies would find in the path, as far as it is known."""
            values = {
                each.wire_name: parse(route.path_parameters[each.wire_name], others[name])
                for name, each in named.items()
                if name in others and each.wire_name in route.path_parameters
                if each.where is ParamType.PATH
            }
            return {k: v for k, v in values.items() if v is not None} | ctx.scope["path_params"]

        return completer(
            self._app, function, self._place, like=handler, path=route.path, path_params=path_params
        )
