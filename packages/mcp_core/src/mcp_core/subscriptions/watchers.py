"""The three ways to say how a resource's changes come to be known."""

import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Mapping
from typing import Any, get_type_hints

import msgspec
from mcp.shared.uri_template import UriTemplate

from mcp_core.catalog import parse_template
from mcp_core.errors import DeclarationError
from mcp_core.subscriptions.changes import stem_of


class Watcher:
    """Covers the resources of one URI template. List it in `MCPPlugin(watchers=[...])`."""

    def __init__(self, template: str, place: str) -> None:
        if not isinstance(template, str):
            raise DeclarationError(place, 'give it a URI template, such as "app://rooms/{id}".')
        self.place = place
        self.template = parse_template(template, place)
        self.stem = stem_of(self.template)
        self._without_query = UriTemplate.parse(self.stem)

    def covers(self, uri: str) -> bool:
        forms = (uri, uri.partition("#")[0].partition("?")[0])
        return any(self._without_query.match(form) is not None for form in forms)

    def names(self) -> Collection[str]:
        """The variables and path parameters that it relies on."""
        return ()

    def adopt(self) -> None:
        """Called by each app that lists it."""


class GeneratorWatcher(Watcher):
    def __init__(self, template: str, function: Callable[..., AsyncIterator[object]]) -> None:
        name = getattr(function, "__qualname__", repr(function))
        super().__init__(template, f"{function.__module__}.{name}")
        if not inspect.isasyncgenfunction(function):
            raise DeclarationError(self.place, "make it an `async def` that yields at each change.")
        self._function = function
        parameters = dict(inspect.signature(function).parameters)
        self._named = {k: each for k, each in parameters.items() if each.kind != each.VAR_KEYWORD}
        self._takes_any = len(self._named) < len(parameters)
        self._types: dict[str, Any] = {}

    def names(self) -> Collection[str]:
        return [name for name, each in self._named.items() if each.default is each.empty]

    def adopt(self) -> None:
        try:
            self._types = get_type_hints(self._function, include_extras=True)
        except NameError as error:
            raise DeclarationError(self.place, f"import what it annotates: {error}.") from None

    def takes(self, name: str) -> bool:
        return self._takes_any or name in self._named

    def start(self, values: Mapping[str, object]) -> AsyncGenerator[object, None]:
        arguments = dict.fromkeys(self.names())  # a query variable may be absent
        for name, value in values.items():
            if self.takes(name):
                arguments[name] = msgspec.convert(value, self._types.get(name, Any), strict=False)
        return self._function(**arguments)


def watch(template: str) -> Callable[[Callable[..., AsyncIterator[object]]], Watcher]:
    """Make a watcher of an async generator that yields at each change.

    Each worker runs one for each URI that has subscribers there. Its parameters receive the
    template's variables and the endpoint's path parameters, by name and as annotated.
    """
    Watcher(template, "@watch")  # also catches a bare `@watch`
    return lambda function: GeneratorWatcher(template, function)


def watch_model(model: type, template: str, /, **columns: object) -> Watcher:
    """Watch a SQLAlchemy model: each row that a commit changed names a URI of `template`.

    Args:
        model: The mapped class. Its subclasses are watched too.
        template: The resource's URI template.
        **columns: Where a variable comes from, if not from the column of its name: a column, its
            name, or a function of the row. Another keyword names an endpoint's path parameter.
    """
    from mcp_core.subscriptions.rows import RowWatcher  # SQLAlchemy is an extra

    return RowWatcher(model, template, columns)


def self_published(template: str) -> Watcher:
    """Declare that the app calls `notify` whenever a resource of `template` changes."""
    return Watcher(template, f"self_published({template!r})")
