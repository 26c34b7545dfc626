"""A route's arguments: what its handler, its dependencies and its layers ask of a request."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from litestar.constants import RESERVED_KWARGS
from litestar.dto import AbstractDTO
from litestar.enums import ParamType
from litestar.handlers import HTTPRouteHandler
from litestar.params import BodyKwarg, ParameterKwarg
from litestar.routes import HTTPRoute
from litestar.typing import FieldDefinition
from msgspec import Struct
from msgspec.structs import replace

from mcp_core.routes.annotations import Describer, any_of
from mcp_core.routes.bodies import ENCODINGS, FILE, Encode, encode_json, encode_raw
from mcp_core.routes.constraints import as_json
from mcp_core.schemas import Schema, inline_refs

CREDENTIALS = frozenset({"authorization", "proxy-authorization", "cookie", "x-api-key"})
FRAMING = ("content-", "transfer-encoding", "accept-encoding", "connection", "upgrade", "mcp-")
"""Prefixes of the headers that describe one HTTP message, and no other."""

_OF_THE_CLIENT = ("host", "origin", "referer", "user-agent", "forwarded", "x-real-ip", "accept")
_OFFERED_IF_OPTIONAL = ("if-match", "if-none-match", "if-unmodified-since", "idempotency-key")
_NULL = {"type": "null"}


class Parameter(Struct, frozen=True):
    name: str
    """The argument's name."""
    wire_name: str
    python_name: str
    where: ParamType
    schema: Schema
    required: bool


class Body(Struct, frozen=True):
    schema: Schema
    required: bool
    encode: Encode
    null_if_absent: bool = False


class Inputs:
    """Everything that a call can set. `withheld` are the headers that no argument may set."""

    def __init__(
        self,
        handler: HTTPRouteHandler,
        routes: Sequence[HTTPRoute],
        describer: Describer,
        *,
        texts: Mapping[str, str],
        withheld: Collection[str],
        bound: Collection[str] = (),
    ) -> None:
        self.bound = bound
        """The path parameters that the endpoint's own URL fills."""
        self.headers: set[str] = set()
        """Every header that the route declares, in lower case."""
        self._describer = describer
        fields = list(_fields(handler))
        self.body = _body(handler, fields, describer, texts.get("data") or texts.get("body"))
        found: dict[tuple[ParamType, str], Parameter] = {}
        for field in [*fields, *_path_fields(routes, {_location(each, routes) for each in fields})]:
            where, wire_name = _location(field, routes)
            required = _is_required(field, where, wire_name, routes)
            if where is ParamType.HEADER:
                self.headers.add(wire_name.lower())
            if not self._is_argument(field, where, wire_name, required, withheld):
                continue
            key = where, wire_name.lower() if where is ParamType.HEADER else wire_name
            if key not in found or required > found[key].required:
                schema = self._schema(field, where, required, texts.get(field.name))
                found[key] = Parameter(wire_name, wire_name, field.name, where, schema, required)
        self.parameters = _named(found.values(), taken={"data"} if self.body else set())

    def schema(self) -> Schema:
        """The tool's input schema. No parameter is nullable: a request has no way to say null."""
        properties = {each.name: each.schema for each in self.parameters}
        required = [each.name for each in self.parameters if each.required]
        if self.body is not None:
            properties["data"] = self.body.schema
            required += ["data"] * self.body.required
        schema: Schema = {"type": "object", "properties": properties}
        schema |= {"required": required} if required else {}
        return (
            inline_refs(schema, self._describer.definitions) if "$ref" in repr(schema) else schema
        )

    def _is_argument(
        self,
        field: FieldDefinition,
        where: ParamType,
        name: str,
        required: bool,
        withheld: Collection[str],
    ) -> bool:
        if field.name in RESERVED_KWARGS or where in (ParamType.COOKIE, ParamType.DEPENDENCY):
            return False
        if where is ParamType.HEADER:
            name = name.lower()
            # An optional header is often one that a gateway adds, and the app trusts.
            return (required or name in _OFFERED_IF_OPTIONAL) and not (
                name in withheld
                or name in CREDENTIALS
                or name in _OF_THE_CLIENT
                or name.startswith((*FRAMING, "x-forwarded-", "accept-"))
            )
        if where is ParamType.PATH:
            return name not in self.bound
        return required or getattr(field.kwarg_definition, "include_in_schema", True)

    def _schema(
        self, field: FieldDefinition, where: ParamType, required: bool, text: str | None
    ) -> Schema:
        schema = dict(self._describer(field))
        if "$ref" in schema:  # an alias
            schema = self._describer.definitions[schema.pop("$ref")] | schema
        members = [each for each in schema.pop("anyOf", ()) if each != _NULL]
        schema = (any_of(members) if members else {}) | schema
        if not schema.keys() & {"type", "enum", "anyOf", "$ref"}:
            schema["type"] = "string"  # the route gets text, whatever it makes of it
        if field.has_default and field.default is not None and where is not ParamType.PATH:
            schema |= as_json("default", field.default)
        if schema.get("type") == "array" and (required or schema.get("default")):
            schema.setdefault("minItems", 1)  # a query cannot tell an empty list from none
        return _described(schema, text, field)


def _fields(handler: HTTPRouteHandler) -> Iterator[FieldDefinition]:
    """The parameters of the handler, of the dependencies that it uses, and of its layers."""
    providers, layered = handler.resolve_dependencies(), handler.resolve_layered_parameters()
    signatures, seen = [handler.parsed_fn_signature], set()
    for signature in signatures:
        for name, field in signature.parameters.items():
            if name not in providers:
                yield _over(layered[name], field) if name in layered else field
            elif name not in seen:
                seen.add(name)
                signatures.append(providers[name].parsed_fn_signature)
    named = {name for signature in signatures for name in signature.parameters}
    yield from (field for name, field in layered.items() if name not in named)


def _over(layer: FieldDefinition, own: FieldDefinition) -> FieldDefinition:
    """A parameter that both a layer and a function declare, merged as Litestar merges it."""
    chosen = own if own.is_non_marker_parameter_field else layer
    return FieldDefinition.from_kwarg(
        annotation=own.annotation,
        name=own.name,
        default=own.default if own.has_default else layer.default,
        kwarg_definition=chosen.kwarg_definition,
    )


def _path_fields(
    routes: Sequence[HTTPRoute], named: Collection[object]
) -> Iterator[FieldDefinition]:
    """The path needs a value even where no function asks for it."""
    for route in routes:
        for name, each in route.path_parameters.items():
            if (ParamType.PATH, name) not in named:
                yield FieldDefinition.from_annotation(each.type, name=name)


def _location(field: FieldDefinition, routes: Sequence[HTTPRoute]) -> tuple[ParamType, str]:
    declared = field.kwarg_definition
    where, name = ParamType.QUERY, field.name
    if isinstance(declared, ParameterKwarg):
        where, name = declared.param_type, declared.name or name
    if field.is_di_field:  # one with a default and no provider
        return ParamType.DEPENDENCY, name
    if any(field.name in route.path_parameters for route in routes):
        where = ParamType.PATH
    if where is ParamType.PATH and not any(name in route.path_parameters for route in routes):
        return ParamType.DEPENDENCY, name
    return where, name


def _is_required(
    field: FieldDefinition, where: ParamType, name: str, routes: Sequence[HTTPRoute]
) -> bool:
    if where is ParamType.PATH:
        return all(name in route.path_parameters for route in routes)
    return field.is_required and not (field.has_default or field.is_optional or field.is_any)


def _named(parameters: Collection[Parameter], taken: set[str]) -> list[Parameter]:
    """Where two parameters travel under one name, the path's keeps it."""
    named = []
    for each in sorted(parameters, key=lambda each: each.where is not ParamType.PATH):
        name = each.wire_name if each.wire_name not in taken else each.python_name
        while name in taken:
            name += f"_{each.where.value}"
        taken.add(name)
        named.append(replace(each, name=name))
    return named


def _body(
    handler: HTTPRouteHandler,
    fields: Sequence[FieldDefinition],
    describer: Describer,
    text: str | None,
) -> Body | None:
    declared = sorted((each for each in fields if each.name == "data"), key=lambda f: f.is_any)
    if not declared:
        raw = next((each for each in fields if each.name == "body"), None)
        return Body(_described(FILE, text, raw), not raw.has_default, encode_raw) if raw else None
    field = declared[0]
    dto = handler.resolve_data_dto() if handler.parsed_data_field else None
    schema = _described(describe_transfer(dto, field, handler, describer), text, field)
    kwarg = field.kwarg_definition
    media_type = kwarg.media_type if isinstance(kwarg, BodyKwarg) else ""
    return Body(
        schema,
        required=not (field.has_default or field.is_optional),
        encode=ENCODINGS.get(media_type, encode_json),
        null_if_absent=field.is_optional and not field.has_default,
    )


class _Capture:
    """Stands where a DTO expects Litestar's schema creator, to learn what type really travels."""

    def for_field_definition(self, field: FieldDefinition) -> FieldDefinition:
        return field


def describe_transfer(
    dto: type[AbstractDTO[Any]] | None,
    field: FieldDefinition,
    handler: HTTPRouteHandler,
    describer: Describer,
) -> Schema:
    """The schema of a body or a return value, after its DTO has had its say."""
    if dto is None:
        return describer(field)
    creator: Any = _Capture()
    try:
        transfer: Any = dto.create_openapi_schema(field, handler.handler_id, creator)
    except (AttributeError, KeyError):  # a DTO of the app's own, which only Litestar can describe
        return {}
    return describer(transfer) if isinstance(transfer, FieldDefinition) else transfer.to_schema()


def _described(schema: Schema, text: str | None, field: FieldDefinition) -> Schema:
    """The docstring's text goes before that of the type, and after that of the annotation."""
    notes = (*field.metadata, field.kwarg_definition)
    if text is None or any(getattr(note, "description", None) for note in notes):
        return schema
    return schema | {"description": text}
