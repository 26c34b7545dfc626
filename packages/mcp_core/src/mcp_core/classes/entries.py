"""Classes, compiled to the catalog's entries."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from litestar import Litestar

from mcp_core.auth import scopes_of
from mcp_core.catalog import (
    Complete,
    Entry,
    Invoke,
    PromptArgument,
    PromptEntry,
    ResourceEntry,
    ToolEntry,
    parse_template,
)
from mcp_core.classes import returns
from mcp_core.classes.base import Primitive, Prompt, Resource, Tool
from mcp_core.classes.discovery import find_classes, place_of
from mcp_core.classes.guards import admission, guards_of
from mcp_core.classes.inputs import declared_inputs, template_inputs
from mcp_core.classes.outputs import tool_output
from mcp_core.classes.runner import Convert, Runner
from mcp_core.classes.signature import Signature
from mcp_core.config import Config
from mcp_core.context import RequestContext
from mcp_core.docstrings import describe
from mcp_core.errors import DeclarationError
from mcp_core.options import Options, check_options
from mcp_core.results import Result
from mcp_core.routes.injection import Injection, completer
from mcp_core.schemas import Arguments, choices_in

_NOT_INHERITED = ("name", "title", "description")


def compile_classes(app: Litestar, config: Config) -> list[Entry]:
    """The entries for `config.primitives` and the classes under `config.discover`."""
    return [
        _Compiler(cls, name, app, config).entry()
        for cls, name in find_classes(config).items()
        if not getattr(cls, "hide", False)
    ]


class _Compiler:
    def __init__(self, cls: type[Primitive], name: str, app: Litestar, config: Config) -> None:
        self.cls, self.name, self.app = cls, name, app
        self.place = place = place_of(cls)
        self.ignore_unknown = config.unknown_arguments == "ignore"
        self.method = "read" if issubclass(cls, Resource) else "call"
        _check_shape(cls, self.method, place)
        self.signature = Signature(getattr(cls, self.method), app.dependencies, place)
        self.signature.texts = describe(cls)[1] | self.signature.texts
        self.guards = guards_of(cls, app, place)

    def entry(self) -> Entry:
        if issubclass(self.cls, Tool):
            return self._tool(self.cls)
        return self._resource(self.cls) if issubclass(self.cls, Resource) else self._prompt()

    def _tool(self, cls: type[Tool]) -> ToolEntry:
        options = self._options(Tool)
        arguments = declared_inputs(cls, self.signature, self.ignore_unknown)
        schema, convert = tool_output(cls, self.name, self.signature, options.max_bytes)
        return ToolEntry(
            **self._shared(options, arguments),
            invoke=self._invoke(arguments, convert),
            arguments=arguments,
            output_schema=schema,
        )

    def _resource(self, cls: type[Resource]) -> ResourceEntry:
        implied = returns.mime_type_of(self.signature.hints.get("return", Any))
        options = self._options(Resource, mime_type=implied)
        template = parse_template(cls.uri, self.place)
        arguments = template_inputs(template, self.signature)
        mime_type = getattr(cls, "mime_type", None)

        def convert(ctx: RequestContext, value: object) -> Result:
            return returns.resource_result(value, ctx.params["uri"], mime_type, options.max_bytes)

        return ResourceEntry(
            **self._shared(options, arguments),
            invoke=self._invoke(arguments, convert),
            template=template,
            variables=arguments.schema["properties"],
        )

    def _prompt(self) -> PromptEntry:
        arguments = declared_inputs(self.cls, self.signature, self.ignore_unknown)
        required = arguments.schema.get("required", ())
        return PromptEntry(
            **self._shared(self._options(Prompt), arguments),
            invoke=self._invoke(arguments, lambda _, value: returns.prompt_result(value)),
            arguments=tuple(
                PromptArgument(name, name in required, each.get("title"), each.get("description"))
                for name, each in arguments.schema["properties"].items()
            ),
        )

    def _options(self, kind: type[Primitive], **implied: Any) -> Options:
        cls = self.cls
        allowed = Primitive.__annotations__ | kind.__annotations__
        names = [name for name in Options.__struct_fields__ if name in allowed]
        declared = {
            n: getattr(cls, n) for n in names if n not in _NOT_INHERITED and hasattr(cls, n)
        }
        declared |= {name: vars(cls)[name] for name in _NOT_INHERITED if name in vars(cls)}
        described = {"description": _description(cls, self.method)}
        return check_options(implied | described | declared, self.place)

    def _shared(self, options: Options, arguments: Arguments) -> dict[str, Any]:
        properties: Mapping[str, Any] = arguments.schema.get("properties", {})
        choices: dict[str, Sequence[str]] = {}
        if not issubclass(self.cls, Tool):
            choices = {name: choices_in(each) for name, each in properties.items()}
        for name in options.complete.keys() - properties.keys():
            problem = f"`complete` names {name!r}, but the arguments are {list(properties)}."
            raise DeclarationError(self.place, problem)
        return {
            "name": self.name,
            "place": self.place,
            "options": options,
            "scopes": scopes_of(self.guards),
            "toolbox": self.cls.toolbox,
            "choices": choices,
            "completers": {name: self._completer(each) for name, each in options.complete.items()},
        }

    def _completer(self, function: Callable[..., Any]) -> Complete:
        if not callable(function) or "self" in inspect.signature(function).parameters:
            fix = "give `complete` plain functions. One that needs the caller can take `ctx`."
            raise DeclarationError(self.place, fix)
        return completer(self.app, function, self.place, guards=self.guards)

    def _invoke(self, arguments: Arguments, convert: Convert) -> Invoke:
        wanted = {name: each.annotation for name, each in self.signature.injected.items()}
        return Runner(
            self.cls,
            self.method,
            self.signature,
            arguments,
            admit=admission(self.guards, self.name),
            inject=Injection(self.app, wanted, self.place) if wanted else None,
            convert=convert,
        ).run


def _description(cls: type, method: str) -> str | None:
    """The class's docstring, or else that of a method that it defines itself."""
    return describe(cls)[0] or (describe(getattr(cls, method))[0] if method in vars(cls) else None)


def _check_shape(cls: type[Primitive], method: str, place: str) -> None:
    function = inspect.getattr_static(cls, method)
    if not inspect.isfunction(function):
        raise DeclarationError(place, f"make `{method}` an ordinary method, which takes `self`.")
    if inspect.isasyncgenfunction(function) or inspect.isgeneratorfunction(function):
        fix = f"`{method}` must return its value, not yield it. Report with `self.ctx.progress`."
        raise DeclarationError(place, fix)
    if not inspect.iscoroutinefunction(inspect.unwrap(cls.invoke)):
        raise DeclarationError(place, "write `async def invoke`, and await `super().invoke(...)`.")
    if hasattr(cls, "behavior"):
        raise DeclarationError(place, "spell `behavior` as `behaviour`.")
    for name in ("guard", "scopes"):  # left alone, it would look guarded and be open
        if hasattr(cls, name) and not cls.guards and cls.invoke is Primitive.invoke:
            fix = f"`{name}` guards nothing. Write `guards = [require_scopes(...)]`, or rename it."
            raise DeclarationError(place, fix)
    if not isinstance(cls.toolbox, str | None):
        raise DeclarationError(place, "make `toolbox` the name of a toolbox.")
    try:
        inspect.signature(cls).bind()
    except TypeError:
        fix = f"`__init__` gets no arguments. Take dependencies as parameters of `{method}`."
        raise DeclarationError(place, fix) from None
