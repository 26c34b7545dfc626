"""From the parameters of `call` or `read` to a schema."""

import inspect
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Annotated, Any, get_args, get_origin

import msgspec
from litestar import Request
from litestar.datastructures import ImmutableState
from litestar.params import DependencyKwarg, KwargDefinition

from mcp_core.classes.declared import Argument
from mcp_core.context import RequestContext
from mcp_core.docstrings import describe
from mcp_core.errors import DeclarationError
from mcp_core.schemas import Schema
from mcp_core.schemas.typed import encode, hints_of, is_a, members, object_schema

_EMPTY = inspect.Parameter.empty


class Signature:
    """The parameters of a method, sorted into what the caller gives and what the app does."""

    def __init__(self, method: Callable[..., Any], provided: Collection[str], place: str) -> None:
        self.place = place
        self.hints = hints_of(method, place)
        self.texts = dict(describe(method)[1])
        self.given: dict[str, inspect.Parameter] = {}
        self.injected: dict[str, inspect.Parameter] = {}
        self.contexts: list[str] = []
        self.takes_any = False
        parameters = list(inspect.signature(method).parameters.values())
        if not parameters:
            raise DeclarationError(place, f"give `{method.__name__}` its `self` parameter.")
        self._own = parameters[0].name
        for parameter in parameters[1:]:
            self._sort(parameter.replace(annotation=self.hints.get(parameter.name, Any)), provided)

    def _sort(self, parameter: inspect.Parameter, provided: Collection[str]) -> None:
        name, annotation = parameter.name, parameter.annotation
        notes = [*_metadata(annotation), parameter.default]
        kinds = list(members(annotation))
        if parameter.kind is parameter.VAR_KEYWORD:
            self.takes_any = True
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
            raise DeclarationError(self.place, f"make {name!r} a parameter that takes a keyword.")
        elif RequestContext in kinds or (name == "ctx" and annotation is Any):
            self.contexts.append(name)
        elif (name in provided and name != "ctx") or is_a(kinds[0], (Request, ImmutableState)):
            self.injected[name] = parameter
        elif any(isinstance(note, DependencyKwarg) for note in notes):
            raise DeclarationError(self.place, f"add {name!r} to the app's `dependencies`.")
        elif any(_is_foreign(note) for note in notes):
            fix = f"describe and constrain {name!r} with msgspec: Annotated[int, Meta(ge=1)]."
            raise DeclarationError(self.place, fix)
        else:
            self.given[name] = parameter
            if texts := [note for note in _metadata(annotation) if isinstance(note, str)]:
                self.texts[name] = texts[0]

    @property
    def reserved(self) -> set[str]:
        """The names that no argument may have."""
        return {self._own, *self.injected, *self.contexts}

    def takes(self, name: str) -> bool:
        """Whether an argument of this name can be passed to the method."""
        return name in self.given or (self.takes_any and name not in self.reserved)

    def schema(self, declared: Sequence[Argument] = ()) -> Schema:
        """The declared arguments, and one for each other parameter that the caller gives."""
        named = {each.name for each in declared}
        typed = {name: each for name, each in self.given.items() if name not in named}
        schema = self._schema_of(typed)
        properties = {each.name: each.schema for each in declared} | schema["properties"]
        for name, parameter in typed.items():
            properties[name] = _with_texts_outside(properties[name]) | _default_of(parameter)
        for name, text in self.texts.items():
            if name in properties and not self._is_described(name, properties[name], named):
                properties[name] = properties[name] | {"description": text}
        required = [each.name for each in declared if each.required]
        required += [name for name, each in typed.items() if each.default is _EMPTY]
        return schema | {"properties": properties} | ({"required": required} if required else {})

    def _is_described(self, name: str, schema: Schema, declared: Collection[str]) -> bool:
        """A docstring gives way to a text for this argument, but not to one for its whole type."""
        if name in declared:
            return "description" in schema
        notes = _metadata(self.hints.get(name))
        texts = [note.description for note in notes if isinstance(note, msgspec.Meta)]
        return schema.get("description", "") in texts

    def _schema_of(self, typed: dict[str, inspect.Parameter]) -> Schema:
        try:
            return object_schema({n: each.annotation for n, each in typed.items()}, "validation")
        except TypeError as error:
            if len(typed) > 1:  # find the one at fault
                for name, each in typed.items():
                    self._schema_of({name: each})
            raise DeclarationError(
                self.place,
                f"the type of {', '.join(map(repr, typed))} has no JSON form. Choose one that has, "
                f"or add the name to the app's `dependencies`. {error}",
            ) from None


def _with_texts_outside(schema: Schema) -> Schema:
    """The title and description of `Annotated[T, Meta(...)] | None` are the argument's."""
    match schema.get("anyOf"):
        case [member, {"type": "null"}] | [{"type": "null"}, member]:
            texts = {k: v for k, v in member.items() if k in ("title", "description")}
            rest = {k: v for k, v in member.items() if k not in texts}
            return texts | schema | {"anyOf": [rest, {"type": "null"}]}
    return schema


def _default_of(parameter: inspect.Parameter) -> Schema:
    if parameter.default not in (_EMPTY, None, msgspec.UNSET):
        with suppress(TypeError):  # a sentinel has no JSON
            return {"default": msgspec.json.decode(encode(parameter.default))}
    return {}


def _metadata(annotation: Any) -> list[object]:
    """The `Annotated` notes of a type, and of the types inside it."""
    inner = get_args(annotation)
    if get_origin(annotation) is Annotated:
        return [*inner[1:], *_metadata(inner[0])]
    return [note for each in inner for note in _metadata(each)]


def _is_foreign(note: object) -> bool:
    """Another library's constraint, which msgspec would pass over in silence."""
    library = type(note).__module__.partition(".")[0]
    return library in ("pydantic", "annotated_types") or isinstance(note, KwargDefinition)
