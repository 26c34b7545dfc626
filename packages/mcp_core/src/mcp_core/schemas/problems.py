"""Why a value does not fit a schema, in words that let a model correct itself.

The validator only says yes or no here. Its own errors quote whole values, and list every way in
which each member of a union fails.
"""

import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any

import jsonschema_rs
import msgspec

from mcp_core.schemas.shapes import Form, Shape, for_item, for_member
from mcp_core.schemas.walk import Schema, type_of, values_in, walk

MAX_PROBLEMS = 10

_URI = "https://arguments.invalid/"  # a name for the schema, which nothing fetches
_RULES = {
    "enum": "must be one of {}",
    "const": "must be {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be greater than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "pattern": "must match the pattern {}",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "uniqueItems": "must have no item twice",
    "minProperties": "must have at least {} properties",
    "maxProperties": "must have at most {} properties",
    "dependentRequired": "must have these properties together: {}",
}
_UNSAID = {"type", "title", "description", "default", "properties", "items", "$defs", *_RULES}


class Problems:
    """`spellings` maps a declared name to the one that the client knows."""

    def __init__(self, schema: Schema, shape: Shape, spellings: Mapping[str, str]) -> None:
        self._schema, self._shape, self._spellings = schema, shape, spellings
        self._validators: dict[tuple[int, str], jsonschema_rs.Validator] = {}

    def describe(self, arguments: dict[str, Any]) -> str:
        found = islice(self._find(arguments, self._shape, ""), MAX_PROBLEMS)
        return " ".join(["Invalid arguments.", *dict.fromkeys(found)])

    def allows(self, name: str, value: Any) -> bool:
        """Whether one argument may have this value."""
        return not any(self._in_child(value, for_member(self._schema, name), name))

    def _find(self, value: Any, shape: Shape, path: str) -> Iterator[str]:
        """At least one problem, for a value that is known not to fit."""
        kind = "integer" if type(value) is float and value.is_integer() else type_of(value)
        forms = [form for form in shape.forms if kind in form.types]
        if not forms:
            yield f"{_at(path)}: {_expected(shape)}, not {_shown(value)}."
            return
        form = min(forms, key=lambda form: _distance(value, form))
        problems = (each for part in form.parts for each in self._in_part(value, part, path))
        if len(forms) > 1 and all(values_in(form.parts[-1]) for form in forms):
            yield f"{_at(path)}: {_expected(shape)}, not {_shown(value)}."
        elif (first := next(problems, None)) is not None:
            yield from self._other_tags(value, form, forms, path) or [first]
            yield from problems
        else:
            rest = {k: v for part in form.parts for k, v in part.items() if k not in _UNSAID}
            yield f"{_at(path)}: must satisfy the JSON Schema {_json(rest)}."

    def _other_tags(self, value: Any, form: Form, forms: list[Form], path: str) -> list[str]:
        """Where even the nearest member of a tagged union has another tag, all the tags."""
        for name in _wrong_tags(value, form) if len(forms) > 1 else ():
            tags = [tag for each in forms for tag in _tags(each).get(name, ())]
            where = self._join(path, name)
            return [f"{where}: must be one of {_json(tags)}, not {_shown(value.get(name))}."]
        return []

    def _in_part(self, value: Any, part: Schema, path: str) -> Iterator[str]:
        for keyword, rule in _RULES.items():
            if keyword in part and not self._validator(part, keyword).is_valid(value):
                said = rule.format(_json(part[keyword]))
                yield f"{_at(path)}: {said}, not {_shown(value)}."
        if isinstance(value, dict):
            yield from self._in_object(value, part, path)
        elif isinstance(value, list):
            yield from self._in_array(value, part, path)

    def _in_array(self, value: list[Any], part: Schema, path: str) -> Iterator[str]:
        first, rest = len(part.get("prefixItems", ())), part.get("items")
        fits = (
            self._validator(rest).is_valid
            if isinstance(rest, dict)
            else lambda _: rest is not False
        )
        for index, item in enumerate(value):
            if index < first or not fits(item):
                yield from self._in_child(item, for_item(part, index), f"{path}[{index}]")

    def _in_object(self, value: dict[str, Any], part: Schema, path: str) -> Iterator[str]:
        declared = part.get("properties", {})
        for name, member in value.items():
            schemas = for_member(part, name)
            if schemas == [False] and name not in declared:
                known = [self._spellings.get(each, each) for each in declared]
                said = name_unknown([name], known, "property" if path else "argument")
                yield f"{path}: {said}" if path else said
            else:
                yield from self._in_child(member, schemas, self._join(path, name))
        for name in part.get("required", ()):
            if name not in value:
                wanted = _expected(self._shape.shape([declared.get(name, True)]))
                yield f"{self._join(path, name)}: is required, and {wanted}."

    def _in_child(self, value: Any, schemas: list[Any], path: str) -> Iterator[str]:
        for schema in schemas:
            if schema is False or (
                schema is not True and not self._validator(schema).is_valid(value)
            ):
                yield from self._find(value, self._shape.shape([schema]), path)

    def _validator(self, schema: Schema, keyword: str = "") -> jsonschema_rs.Validator:
        """For one of the schemas inside ours, or for just one keyword of it."""
        key = id(schema), keyword
        if key not in self._validators:
            self._validators[key] = (
                jsonschema_rs.validator_for({keyword: schema[keyword]})
                if keyword
                else jsonschema_rs.validator_at(
                    _URI,
                    self._pointers[id(schema)],
                    registry=jsonschema_rs.Registry([(_URI, self._schema)]),
                    validate_formats=False,
                    offline=True,
                )
            )
        return self._validators[key]

    @cached_property
    def _pointers(self) -> dict[int, str]:
        def escaped(step: str) -> str:
            return "/" + step.replace("~", "~0").replace("/", "~1")

        return {id(node): "".join(map(escaped, path)) for path, node in walk(self._schema)}

    def _join(self, path: str, name: str) -> str:
        name = self._spellings.get(name, name)[:64]
        return f"{path}.{name}"[-300:] if path else name


def name_unknown(unknown: Iterable[str], declared: Collection[str], kind: str = "argument") -> str:
    """Name what is not declared, each with the nearest thing that is."""
    sentences = []
    for name in islice(unknown, MAX_PROBLEMS):
        nearest = get_close_matches(name[:100], declared, n=1, cutoff=0)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "There are none."
        sentences.append(f"Unknown {kind} {name[:100]!r}. {hint}")
    return " ".join(sentences)


def _tags(form: Form) -> dict[str, list[Any]]:
    """The properties that have just one possible value."""
    members = (each for part in form.parts for each in part.get("properties", {}).items())
    values = {name: values_in(each) for name, each in members if isinstance(each, dict)}
    return {name: each for name, each in values.items() if len(each) == 1}


def _wrong_tags(value: Any, form: Form) -> list[str]:
    if not isinstance(value, dict):
        return []
    required = {name for part in form.parts for name in part.get("required", ())}
    tags = ((n, each) for n, each in _tags(form).items() if n in value or n in required)
    return [name for name, each in tags if value.get(name) not in each]


def _distance(value: Any, form: Form) -> tuple[int, int]:
    """How unlikely it is that this member of a union was meant."""
    if not isinstance(value, dict):
        return 0, 0
    missing = sum(name not in value for part in form.parts for name in part.get("required", ()))
    present = sum(name in value for part in form.parts for name in part.get("properties", ()))
    return len(_wrong_tags(value, form)), missing - present


def _expected(shape: Shape) -> str:
    listed = [[v for part in form.parts for v in values_in(part)] for form in shape.forms]
    plain = {
        kind
        for form, own in zip(shape.forms, listed, strict=True)
        if not own
        for kind in form.types
    }
    if "number" in plain:
        plain.discard("integer")
    kinds = [k if k == "null" else f"an {k}" if k[0] in "aio" else f"a {k}" for k in sorted(plain)]
    if values := [value for own in listed for value in own]:
        kinds.insert(0, f"one of {_json(values)}")
    kinds.sort(key=lambda kind: kind == "null")
    return f"must be {' or '.join(kinds)}" if kinds else "must be left out"


def _at(path: str) -> str:
    return path or "arguments"


def _json(value: Any, limit: int = 500) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= limit else text[:limit] + "…"


def _shown(value: Any) -> str:
    """A few characters, however large the value."""
    if isinstance(value, dict | list):
        return f"an {type_of(value)} of size {len(value)}"
    if isinstance(value, str):
        return _json(value[:60] + "…" * (len(value) > 60))
    return _json(value, 60) if type_of(value) != "unknown" else reprlib.repr(value)
