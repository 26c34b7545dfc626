"""The fields of a struct, dataclass, attrs class or TypedDict, under the names that travel."""

import dataclasses
from typing import Any, Literal, NotRequired, Required, TypeAlias

import msgspec
from litestar.types import Empty
from litestar.typing import FieldDefinition

Fields: TypeAlias = list[tuple[FieldDefinition, bool]]
"""Each field, and whether it is required."""


def fields_of(model: FieldDefinition, *, output: bool) -> Fields | None:
    """None if the type is not written as an object with fields."""
    kind = model.type_
    if model.is_subclass_of(msgspec.Struct):
        return None if kind.__struct_config__.array_like else _of_struct(model.annotation, kind)
    if not (model.is_typeddict_type or model.is_dataclass_type or hasattr(kind, "__attrs_attrs__")):
        return None if output else _of_pydantic_v1(kind)
    try:
        hints = model.get_type_hints(include_extras=True, resolve_generics=True)
    except NameError:  # imported only for type checkers, which does not stop it being written
        return None
    if model.is_typeddict_type:
        fields = [_field(name, hint) for name, hint in hints.items()]
        return [(each, _is_required_key(each, kind)) for each in fields]
    if model.is_dataclass_type:
        defaults = {
            each.name: each.default if each.default_factory is dataclasses.MISSING else Empty
            for each in dataclasses.fields(kind)
        }
        missing: Any = dataclasses.MISSING
    else:
        import attrs  # not a dependency: it is there if the app has such a class

        defaults = {
            each.name: Empty if hasattr(each.default, "factory") else each.default
            for each in attrs.fields(kind)
        }
        missing = attrs.NOTHING
    return [
        (
            _field(name, hints.get(name, Any), Empty if default is missing else default),
            default is missing,
        )
        for name, default in defaults.items()
        if not (output and name.startswith("_"))
    ]


def _of_struct(annotation: Any, kind: type[msgspec.Struct]) -> Fields | None:
    try:
        declared = msgspec.structs.fields(annotation)
    except NameError:
        return None
    fields = [
        (_field(each.encode_name, each.type, each.default), each.required) for each in declared
    ]
    config = kind.__struct_config__
    if config.tag_field is not None:
        fields.insert(0, (_field(config.tag_field, Literal[config.tag]), True))
    return fields


def _of_pydantic_v1(kind: Any) -> Fields | None:
    if not hasattr(kind, "parse_obj") or "__root__" in kind.__fields__:
        return None
    return [
        (_field(each.alias, each.annotation), bool(each.required))
        for each in kind.__fields__.values()
    ]


def _is_required_key(field: FieldDefinition, kind: Any) -> bool:
    """With postponed annotations, the class itself knows nothing of these two markers."""
    markers: tuple[object, ...] = field.type_wrappers
    if Required in markers or NotRequired in markers:
        return Required in markers
    return field.name in kind.__required_keys__


def _field(name: str, annotation: Any, default: Any = Empty) -> FieldDefinition:
    if default is msgspec.NODEFAULT or default is msgspec.UNSET:
        default = Empty
    return FieldDefinition.from_annotation(annotation, name=name, default=default)
