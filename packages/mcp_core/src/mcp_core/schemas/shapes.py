"""What a schema allows at one place in a value, with its unions and references opened."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from mcp_core.schemas.walk import Schema, types_in

_ALL = frozenset({"string", "integer", "number", "boolean", "array", "object", "null"})


class Form(NamedTuple):
    """One alternative: the types that it takes, and the schemas that all apply to it."""

    types: frozenset[str]
    parts: tuple[Schema, ...]


class Shape:
    """Each place in a value has a shape. They are made on first use, and shared."""

    def __init__(self, root: Schema, schemas: Iterable[Any], known: "dict[Any, Shape]") -> None:
        self._root, self._known = root, known
        self._children: dict[object, Shape] = {}
        self.forms = [form for schema in schemas for form in _forms(root, schema, ())]
        self.types = frozenset[str]().union(*(form.types for form in self.forms))
        self._objects = [form for form in self.forms if "object" in form.types]

    @classmethod
    def of(cls, root: Schema) -> "Shape":
        return cls(root, [root], {})

    def shape(self, schemas: list[Any]) -> "Shape":
        """The shape that allows what any of these parts of the same schema does."""
        key = tuple(dict.fromkeys(map(id, schemas)))
        if key not in self._known:
            self._known[key] = Shape(self._root, {id(s): s for s in schemas}.values(), self._known)
        return self._known[key]

    @cached_property
    def properties(self) -> frozenset[str]:
        parts = (part for form in self._objects for part in form.parts)
        return frozenset(name for part in parts for name in part.get("properties", ()))

    @cached_property
    def is_free(self) -> bool:
        """Whether anything at all is allowed here, and so further down too."""
        keywords = {"properties", "additionalProperties", "items", "prefixItems"}
        return any(
            form.types == _ALL and not any(part.keys() & keywords for part in form.parts)
            for form in self.forms
        )

    def member(self, name: str) -> "Shape":
        key = name if name in self.properties else None
        if key not in self._children:
            found = []
            for form in self._objects:
                own = [each for part in form.parts for each in for_member(part, key)]
                # A model that lacks a field has no say on it, but a free-form object has.
                is_model = key is not None and any("properties" in part for part in form.parts)
                found += own[:1] or ([] if is_model else [True])
            self._children[key] = self.shape(found)
        return self._children[key]

    def item(self, index: int) -> "Shape":
        key = min(index, self._prefix_length)
        if key not in self._children:
            arrays = [form for form in self.forms if "array" in form.types]
            found = ([s for part in form.parts for s in for_item(part, key)] for form in arrays)
            self._children[key] = self.shape([own[0] if own else True for own in found])
        return self._children[key]

    @cached_property
    def _prefix_length(self) -> int:
        parts = (part for form in self.forms for part in form.parts)
        return max((len(part.get("prefixItems", ())) for part in parts), default=0)


def for_member(schema: Schema, name: str | None) -> list[Any]:
    """The subschemas that apply to an object's member. `None` is any undeclared name."""
    patterns = schema.get("patternProperties", {})
    if name is None and patterns:
        return [True]
    found = [each for pattern, each in patterns.items() if _matches(pattern, name or "")]
    if name in schema.get("properties", ()):
        return [schema["properties"][name], *found]
    return found or ([schema["additionalProperties"]] if "additionalProperties" in schema else [])


def for_item(schema: Schema, index: int) -> list[Any]:
    prefix = schema.get("prefixItems", ())
    if index < len(prefix):
        return [prefix[index]]
    return [schema["items"]] if isinstance(schema.get("items"), dict | bool) else []


def _matches(pattern: str, name: str) -> bool:
    try:
        return bool(re.search(pattern, name[:1000]))
    except re.error:  # in a dialect that only the validator knows, and it has the last word
        return True


_MAX_FORMS = 256


def _forms(root: Schema, schema: Any, inside: tuple[int, ...]) -> list[Form]:
    if not isinstance(schema, dict) or id(schema) in inside:
        return [] if schema is False else [Form(_ALL, ())]
    inside = (*inside, id(schema))
    types = frozenset(types_in(schema)) or _ALL
    forms = [Form(types | {"integer"} if "number" in types else types, (schema,))]
    for options in _conditions(root, schema):
        others = [form for option in options for form in _forms(root, option, inside)]
        if len(forms) == 1 or len(forms) * len(others) <= _MAX_FORMS:
            pairs = ((a, b) for a in forms for b in others if a.types & b.types)
            forms = [Form(a.types & b.types, a.parts + b.parts) for a, b in pairs]
    return forms


def _conditions(root: Schema, schema: Schema) -> Iterator[list[Any]]:
    """Lists of schemas. A value fits one from each list."""
    if (reference := schema.get("$ref", "")).startswith("#"):
        target: Any = root
        for step in unquote(reference).split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            target = target.get(name) if isinstance(target, dict) else None
        yield [target]
    yield from ([member] for member in schema.get("allOf", ()))
    yield from (schema[keyword] for keyword in ("anyOf", "oneOf") if keyword in schema)
