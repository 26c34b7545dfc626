"""Python types as JSON: msgspec's, and pydantic models wherever one appears among them."""

from collections.abc import Callable, Iterator, Mapping
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec
import pydantic

from mcp_core.errors import DeclarationError
from mcp_core.schemas.inlining import inline_refs
from mcp_core.schemas.walk import Schema, map_subschemas

_ANYTHING = "x-anything"  # msgspec takes an empty schema from its hook for a refusal


def hints_of(function: Callable[..., Any], place: str) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except NameError as error:
        fix = "Import it at the top of the module, outside `if TYPE_CHECKING`."
        raise DeclarationError(place, f"in an annotation, {error}. {fix}") from None


def members(annotation: Any) -> Iterator[Any]:
    """The alternatives of a union, without their metadata."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from members(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from members(member)
    else:
        yield annotation


def is_a(annotation: Any, kinds: type | tuple[type, ...]) -> bool:
    bare = get_origin(annotation) or annotation
    return isinstance(bare, type) and issubclass(bare, kinds)


def object_schema(
    fields: Mapping[str, Any],
    mode: Literal["validation", "serialization"],
    describe: Callable[[type], Schema | None] | None = None,
    *,
    by_alias: bool = True,
) -> Schema:
    """The schema of an object with fields of these types. Raises `TypeError`.

    `describe` is asked first about each type that msgspec does not know.
    """
    models: dict[str, Schema] = {}

    def describe_other(kind: type) -> Schema:
        schema = describe(kind) if describe else None
        if schema is not None or kind is object:
            return schema or {_ANYTHING: True}
        if not issubclass(kind, pydantic.BaseModel):
            raise NotImplementedError
        prefix = f"{kind.__name__}.{len(models)}."  # two modules may use one name
        template = f"#/$defs/{prefix}{{model}}"
        schema = kind.model_json_schema(by_alias=by_alias, mode=mode, ref_template=template)
        for name, each in schema.pop("$defs", {}).items():
            models[prefix + name] = _without(each, "title")
        return _without(schema, "title")

    schemas, structs = msgspec.json.schema_components(fields.values(), schema_hook=describe_other)
    for each in structs.values():
        each.pop("title", None)  # Python's name for it, which tells a model nothing
    root = {"type": "object", "properties": dict(zip(fields, schemas, strict=True))}
    # The references in OpenAPI's `discriminator` lead nowhere once the models are inlined.
    return _without(inline_refs(root, structs | models), "discriminator", _ANYTHING)


def _without(schema: Schema, *keywords: str) -> Schema:
    schema = map_subschemas(schema, lambda inner: _without(inner, *keywords))
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def build_model(kind: type, value: Any) -> Any:
    """msgspec's `dec_hook`."""
    if not issubclass(kind, pydantic.BaseModel):
        return value
    try:
        return kind.model_validate_json(msgspec.json.encode(value))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise ValueError(": ".join([*map(str, first["loc"]), first["msg"]])) from None


def _dump_model(value: object) -> Any:
    if isinstance(value, pydantic.BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON. Return a struct or a dict.")


encode = msgspec.json.Encoder(enc_hook=_dump_model).encode
