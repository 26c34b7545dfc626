"""What a schema allows at one place in a value, with its unions and references opened."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from mcp_core.schemas.walk import Schema, types_in

_ALL = frozenset({"string", "integer", "number", "boolean", "array", "object", "null"})
_MAX_FORMS = 256  # several unions under one allOf multiply


class Form(NamedTuple):
    """One alternative: the types that it takes, and the schemas that all apply to it."""

    types: frozenset[str]
    parts: tuple[Schema, ...]


class Shape:
    """Each place in a value has a shape. They are made on first use, and shared."""

    def __init__(self, root: Schema, schemas: Iterable[Any], known: "dict[Any, Shape]") -> None:
        self._root, self._known = root, known
        self.forms = [form for schema in schemas for form in _forms(root, schema, ())]
        self.types = frozenset[str]().union(*(form.types for form in self.forms))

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
    def settled(self) -> frozenset[type]:
        """The Python types of the values that no repair could change here."""
        keywords = {"properties", "additionalProperties", "items", "prefixItems"}
        is_free = any(
            form.types == _ALL and not any(part.keys() & keywords for part in form.parts)
            for form in self.forms
        )
        is_settled = {
            str: "string" in self.types,
            float: "number" in self.types or "integer" not in self.types,
            list: is_free or "array" not in self.types,
            dict: is_free or "object" not in self.types,
        }
        return frozenset({int, bool, type(None), *filter(is_settled.get, is_settled)})

    @cached_property
    def members(self) -> "dict[str, Shape]":
        """The shape of each declared property of an object."""
        parts = (part for form in self._taking("object") for part in form.parts)
        return {name: self._member(name) for part in parts for name in part.get("properties", ())}

    @cached_property
    def other(self) -> "Shape":
        """The shape of any other property."""
        return self._member(None)

    @cached_property
    def prefix(self) -> "list[Shape]":
        """The shapes of the first items of a tuple."""
        parts = (part for form in self._taking("array") for part in form.parts)
        length = max((len(part.get("prefixItems", ())) for part in parts), default=0)
        return [self._item(index) for index in range(length)]

    @cached_property
    def rest(self) -> "Shape":
        """The shape of any later item."""
        return self._item(len(self.prefix))

    def _member(self, name: str | None) -> "Shape":
        found = []
        for form in self._taking("object"):
            own = [each for part in form.parts for each in for_member(part, name)]
            # A model that lacks a field has no say on it, but a free-form object has.
            is_model = name is not None and any("properties" in part for part in form.parts)
            found += own[:1] or ([] if is_model else [True])
        return self.shape(found)

    def _item(self, index: int) -> "Shape":
        found = (
            [each for part in form.parts for each in for_item(part, index)]
            for form in self._taking("array")
        )
        return self.shape([own[0] if own else True for own in found])

    def _taking(self, kind: str) -> list[Form]:
        return [form for form in self.forms if kind in form.types]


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
