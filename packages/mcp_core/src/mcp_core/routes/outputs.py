"""A route's output schema: a promise about its JSON, made only where it can be kept."""

from typing import Any

from litestar import Litestar, Response
from litestar.enums import MediaType
from litestar.handlers import HTTPRouteHandler
from litestar.plugins.pydantic import PydanticInitPlugin, PydanticPlugin
from litestar.typing import FieldDefinition
from litestar.utils.helpers import get_enum_string_value
from msgspec import Struct
from pydantic import BaseModel

from mcp_core.routes.annotations import Describer
from mcp_core.routes.content import is_json
from mcp_core.routes.parameters import describe_transfer
from mcp_core.schemas import Schema, inline_refs, map_subschemas

# Nothing checks a value's bounds as it is written, and some clients would check its `format`.
_SHAPE = {
    *("$defs", "$ref", "additionalProperties", "allOf", "anyOf", "const", "description", "enum"),
    *("format", "items", "oneOf", "prefixItems", "properties", "required", "title", "type"),
}
_SURE_FORMATS = ("date", "uuid")
_OMISSIONS = ("exclude", "include", "exclude_defaults", "exclude_none", "exclude_unset")


class Output(Struct, frozen=True):
    schema: Schema
    is_wrapped: bool
    """Whether the value sits under "result"."""


class Outputs:
    """Describes the results of one app's routes."""

    def __init__(self, app: Litestar) -> None:
        kinds = (PydanticPlugin, PydanticInitPlugin)
        plugins = [each for each in app.plugins if isinstance(each, kinds)]
        self._by_alias = any(each.prefer_alias for each in plugins)
        self._omits = any(getattr(each, name) for each in plugins for name in _OMISSIONS)
        self._describers: dict[tuple[type, ...], Describer] = {}
        self._outputs: dict[tuple[Describer, str], Output | None] = {}

    def of(self, handler: HTTPRouteHandler) -> Output | None:
        field = _written(handler)
        if field is None or not is_json(media_type_of(handler) or MediaType.JSON):
            return None
        describer = self._describer(handler)
        dto = handler.resolve_return_dto()
        schema = describe_transfer(
            dto, handler.parsed_return_field if dto else field, handler, describer
        )
        key = describer, repr(schema)  # models are still references here, and many routes share one
        if key not in self._outputs:
            self._outputs[key] = self._output(schema, describer)
        return self._outputs[key]

    def _output(self, schema: Schema, describer: Describer) -> Output | None:
        wrapper: Schema = {
            "type": "object",
            "properties": {"result": schema},
            "required": ["result"],
        }
        wrapper = self._loosen(inline_refs(wrapper, describer.definitions))
        value = wrapper["properties"]["result"]
        types = [each.get("type") for each in value.get("anyOf", [value])]
        if "string" in types or not all(types) or types == ["null"]:
            return None  # Litestar sends text and bytes as they are, whatever the media type
        if all(each == "object" for each in types):
            kept = {"$defs": wrapper["$defs"]} if "$defs" in wrapper else {}
            return Output({"type": "object"} | value | kept, is_wrapped=False)
        return Output(wrapper | {"required": ["result"]}, is_wrapped=True)

    def _describer(self, handler: HTTPRouteHandler) -> Describer:
        opaque = tuple(
            kind
            for kind, encoder in handler.resolve_type_encoders().items()
            if isinstance(kind, type)
            and issubclass(kind, BaseModel | str)
            and kind is not str
            and not getattr(encoder, "__module__", "").startswith("litestar.")
        )
        if opaque not in self._describers:
            self._describers[opaque] = Describer(
                output=True, by_alias=self._by_alias, opaque=opaque
            )
        return self._describers[opaque]

    def _loosen(self, schema: Schema) -> Schema:
        kept = {key: value for key, value in schema.items() if key in _SHAPE}
        if kept.get("format") not in _SURE_FORMATS:
            kept.pop("format", None)
        if kept.get("additionalProperties") is False:  # a subclass may have more fields
            del kept["additionalProperties"]
        if "oneOf" in kept:
            kept["anyOf"] = kept.pop("oneOf")
        if self._omits:
            kept.pop("required", None)
        return map_subschemas(kept, self._loosen)


def media_type_of(handler: HTTPRouteHandler) -> str | None:
    """The type that the handler declares, or that Litestar infers from its annotation."""
    return get_enum_string_value(handler.media_type) or None


def _written(handler: HTTPRouteHandler) -> FieldDefinition | None:
    """The type that is encoded as the body, unless something else has a hand in it."""
    layers = handler.ownership_layers
    if handler.resolve_response_class() is not Response or 300 <= handler.status_code < 400:
        return None
    if any(layer.after_request or _may_answer(layer.before_request) for layer in layers):
        return None
    return _content(handler)


def _may_answer(before_request: Any) -> bool:
    """Most such hooks only look at the request, and say so with `-> None`."""
    if before_request is None:
        return False
    function = getattr(before_request, "func", before_request)  # Litestar wraps a plain one
    return getattr(function, "__annotations__", {}).get("return", Any) not in (None, "None")


def returns_nothing(handler: HTTPRouteHandler) -> bool:
    return _content(handler).is_none_type


def _content(handler: HTTPRouteHandler) -> FieldDefinition:
    field = handler.parsed_return_field
    return field.inner_types[0] if field.origin is Response else field
