"""JSON Schemas for a handler's annotations, true to what Litestar reads and writes.

The app's OpenAPI document is not used. It may be switched off, and it is too loose to enforce:
it drops a bound of zero, rejects what fits two members of a union, and describes a pydantic
model by names that it is not written with.
"""

import ipaddress
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import datetime, time
from enum import Enum, Flag
from pathlib import PurePath
from typing import Any

import msgspec
import pydantic
from litestar.datastructures import SecretBytes, SecretString, UploadFile
from litestar.types import EmptyType
from litestar.typing import FieldDefinition

from mcp_core.docstrings import describe
from mcp_core.routes.bodies import FILE
from mcp_core.routes.constraints import annotate, as_json
from mcp_core.routes.models import fields_of
from mcp_core.schemas import Schema, map_subschemas, object_schema

_JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    type(None): "null",
    list: "array",
    dict: "object",
}
_TEXTS = (
    *(str, PurePath, SecretString, SecretBytes, pydantic.AnyUrl, pydantic.SecretStr),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Network),
)
_FORMATS = {datetime: "date-time", time: "time"}  # msgspec names them only with a time zone


class Describer:
    """Describes types in one direction. Models are named in `definitions`, for `inline_refs`.

    Args:
        output: Describe what is written, and not what is read.
        closed: Refuse the fields that a model would drop in silence.
        by_alias: Whether pydantic models travel under their aliases.
        opaque: Types that the app encodes in a way of its own.
    """

    def __init__(
        self,
        *,
        output: bool,
        closed: bool = False,
        by_alias: bool = True,
        opaque: tuple[type, ...] = (),
    ) -> None:
        self.definitions: dict[str, Schema] = {}
        self._output = output
        self._closed = closed
        self._by_alias = by_alias
        self._opaque = opaque
        self._names: dict[Any, str] = {}
        self._leaves: dict[Any, Schema] = {}

    def __call__(self, field: FieldDefinition) -> Schema:
        return annotate(self._bare(field), field)

    def _of(self, annotation: Any) -> Schema:
        return self(FieldDefinition.from_annotation(annotation))

    def _bare(self, field: FieldDefinition) -> Schema:
        kind = field.annotation
        if not field.inner_types and (key := _key(field)) in self._leaves:
            return self._leaves[key]
        if field.is_union:
            return any_of(self(each) for each in field.inner_types if not _is_unset(each))
        if field.is_new_type:
            return self._of(kind.__supertype__)
        if field.is_literal:
            return _one_of(field.args)
        if field.is_subclass_of(Flag):  # any sum of its members
            return {"type": "integer"}
        if field.is_enum:
            text = describe(kind)[0]
            return _one_of(kind) | ({"description": text} if text else {})
        key = _key(field)
        if key in self._names:
            return {"$ref": self._names[key]}
        if field.is_type_alias_type:
            name = self._name(field)
            self.definitions[name] = self._of(kind.__value__)
        elif field.is_subclass_of(self._opaque):
            return {}
        elif field.is_subclass_of(pydantic.BaseModel):
            self._pydantic(kind, self._name(field))
        elif (fields := fields_of(field, output=self._output)) is not None:
            name = self._name(field)
            properties = {each.name: self._with_default(each) for each, _ in fields}
            required = [each.name for each, is_required in fields if is_required]
            schema = {"type": "object", "properties": properties, "required": required}
            text = describe(field.type_)[0]
            self.definitions[name] = self._tidy(schema | ({"description": text} if text else {}))
        elif field.inner_types and field.is_non_string_iterable:
            return self._container(field)
        else:
            return self._leaves.setdefault(key, self._leaf(field))
        return {"$ref": self._names[key]}

    def _with_default(self, field: FieldDefinition) -> Schema:
        schema = self(field)
        if field.has_default and field.default is not None:
            return schema | as_json("default", field.default)
        return schema

    def _container(self, field: FieldDefinition) -> Schema:
        inner = [self(each) for each in field.inner_types if each.annotation is not Ellipsis]
        if field.is_mapping:
            keys, values = inner if len(inner) == 2 else ({}, {})
            schema: Schema = {"type": "object"}
            if keys.get("type") == "string" and len(keys) > 1:
                schema["propertyNames"] = keys
            return schema | ({"additionalProperties": values} if values else {})
        if field.is_tuple and len(inner) == len(field.inner_types):
            size = len(inner)
            return {"type": "array", "prefixItems": inner, "minItems": size, "maxItems": size}
        is_set = field.is_subclass_of((set, frozenset))
        return {"type": "array", "items": inner[0]} | ({"uniqueItems": True} if is_set else {})

    def _leaf(self, field: FieldDefinition) -> Schema:
        kind = field.annotation
        if field.is_subclass_of(UploadFile):
            return FILE
        with suppress(TypeError, NameError):
            holder = object_schema({"it": kind}, "serialization" if self._output else "validation")
            if "$defs" not in holder:
                schema: Schema = holder["properties"]["it"]
                return schema | ({"format": _FORMATS[kind]} if kind in (datetime, time) else {})
        return {"type": "string"} if field.is_subclass_of(_TEXTS) else {}  # Litestar will judge

    def _pydantic(self, model: type[pydantic.BaseModel], name: str) -> None:
        try:
            schema = model.model_json_schema(
                by_alias=self._by_alias,
                ref_template=f"{name}.{{model}}",
                mode="serialization" if self._output else "validation",
            )
        except pydantic.PydanticUserError:  # it holds a type that has no schema
            schema = {"type": "object"}
        for inner, definition in schema.pop("$defs", {}).items():
            self.definitions[f"{name}.{inner}"] = self._tidy(definition, deep=True)
        self.definitions[name] = self._tidy(schema, deep=True)

    def _tidy(self, schema: Schema, *, deep: bool = False) -> Schema:
        """Without the titles that pydantic makes of Python's names, and closed if need be."""
        if deep:
            schema = map_subschemas(schema, lambda inner: self._tidy(inner, deep=True))
            schema.pop("title", None)
            schema.pop("discriminator", None)
        if schema.get("required") == []:
            del schema["required"]
        if self._closed and "properties" in schema:
            schema.setdefault("additionalProperties", False)
        return schema

    def _name(self, field: FieldDefinition) -> str:
        base = re.sub(r"[^A-Za-z0-9]", "", getattr(field.type_, "__name__", "")) or "Model"
        name = f"{base}_{len(self._names)}" if base in self.definitions else base
        self._names[_key(field)] = name
        self.definitions[name] = {}
        return name


def _key(field: FieldDefinition) -> object:
    """Stands for an annotation, which the notes inside it may keep from being hashed."""
    kind = field.type_ if isinstance(field.type_, Hashable) else repr(field.type_)
    return kind, *((_key(each), repr(each.metadata)) for each in field.inner_types)


def any_of(schemas: Iterable[Schema]) -> Schema:
    members: list[Schema] = []
    for schema in schemas:
        inner = schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]
        members += [each for each in inner if each not in members]
    if {} in members:
        return {}
    return members[0] if len(members) == 1 else {"anyOf": members}


def _one_of(choices: Iterable[object]) -> Schema:
    values = [each.value if isinstance(each, Enum) else each for each in choices]
    schema = as_json("enum", values)
    types = {_JSON_TYPES[type(value)] for value in schema.get("enum", ())}
    return {"type": types.pop()} | schema if len(types) == 1 else schema


def _is_unset(field: FieldDefinition) -> bool:
    return field.annotation in (msgspec.UnsetType, EmptyType)
