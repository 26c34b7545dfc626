"""Undoing what clients and models do to arguments, wherever nothing can be lost by it."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

import msgspec

from mcp_core.errors import ArgumentError
from mcp_core.schemas.shapes import Shape
from mcp_core.schemas.walk import is_deeper, type_of

MAX_TEXT_DEPTH = 64
"""How deep arguments may be, once the JSON text among them is decoded."""

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,39})(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,3})?")
_WORDS = {"true": True, "false": False, "True": True, "False": False, "null": None}


class Repair:
    """`names` maps a published spelling to the declared name.

    With `from_text` the values come from a URI or a form, where one value can stand for a list.
    """

    def __init__(self, names: Mapping[str, str], *, from_text: bool) -> None:
        self._names = names
        self._from_text = from_text

    def __call__(self, value: Any, shape: Shape, depth: int = 0) -> Any:
        """A copy of the value, in the schema's names and types."""
        if type(value) is str and "string" not in shape.types:
            value = self._read(value, shape, depth)
        kind = type(value)
        if kind is float and "number" not in shape.types and "integer" in shape.types:
            return whole(value)
        if kind is list and "array" in shape.types:
            shapes = chain(shape.prefix, repeat(shape.rest))
            return [
                each if type(each) in inner.settled else self(each, inner, depth + 1)
                for each, inner in zip(value, shapes, strict=False)
            ]
        if kind is dict and "object" in shape.types:
            members = self._renamed(value, shape) if self._names else value
            declared, other = shape.members, shape.other
            return {
                name: each if type(each) in inner.settled else self(each, inner, depth + 1)
                for name, each in members.items()
                for inner in (declared.get(name, other),)
            }
        return value

    def _renamed(self, value: dict[str, Any], shape: Shape) -> dict[str, Any]:
        renamed = {}
        for key, each in value.items():
            name = self._names[key] if self._names.get(key) in shape.members else key
            if name != key and name in value:
                raise ArgumentError(f"Invalid arguments. {key!r} and {name!r} are one. Send one.")
            renamed[name] = each
        return renamed

    def _read(self, text: str, shape: Shape, depth: int) -> Any:
        """What the text stands for, where no string is allowed."""
        value = _WORDS[text] if text in _WORDS else _number(text)
        if value is text and text.lstrip().startswith(("{", "[")):
            value = _container(text, MAX_TEXT_DEPTH - depth)
        if type(value) is float and "number" not in shape.types:
            value = whole(value)
        if type_of(value) in shape.types:
            return value
        return [text] if self._from_text and depth == 1 and "array" in shape.types else text


def whole(number: float) -> int | float:
    """Some providers write every number as a float. Past 2**53 that has lost digits already."""
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def _number(text: str) -> int | float | str:
    if not (match := _NUMBER.fullmatch(text)):
        return text
    if not (match[2] or match[3]):
        return int(text)
    number = float(text)
    return number if math.isfinite(number) and Decimal(repr(number)) == Decimal(text) else text


def _container(text: str, depth: int) -> Any:
    try:
        value = msgspec.json.decode(text)
        if not is_deeper(value, depth):
            return value
    except msgspec.DecodeError:
        return text
    except RecursionError:
        pass
    raise ArgumentError(
        f"Invalid arguments. JSON text is nested over {MAX_TEXT_DEPTH} levels deep."
    )
