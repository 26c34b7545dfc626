"""What one worker tells the others, and one spelling for the values in it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import TypeAlias
from uuid import UUID

import msgspec
from mcp.shared.uri_template import UriTemplate

from mcp_core.schemas import Schema

TOPIC = "changes"

Text: TypeAlias = str | tuple[str, ...]


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """A change to one URI, or to those of a template that have these values."""

    uri: str | None = None
    stem: str = ""
    values: tuple[tuple[str, Text], ...] = ()
    """Variables, and on a controller's endpoint the path parameters that say whose data it is."""
    is_certain: bool = True
    """If not, each subscriber's copy is read again, and only those that differ are told."""


decode = msgspec.json.Decoder(list[Change]).decode


def encode(changes: Iterable[Change], *, is_certain: bool = True) -> bytes:
    if not is_certain:
        changes = (msgspec.structs.replace(change, is_certain=False) for change in changes)
    return msgspec.json.encode([*changes])


def stem_of(template: UriTemplate) -> str:
    """The template without its query, which is how a watcher and a resource find each other."""
    text = str(template)
    return re.sub(r"(\{[?&][^}]*\})+$", "", text) if template.query_variable_names else text


def spell(value: object) -> Text:
    """A Python value as a URI has it."""
    plain = msgspec.to_builtins(value, enc_hook=str)
    if isinstance(plain, list | tuple):
        return tuple(str(spell(item)) for item in plain)
    return str(plain).lower() if isinstance(plain, bool) else str(plain)


def speller(schema: Schema) -> Callable[[Text | list[str]], Text]:
    """What gives equal values of a variable equal text: `007` is `7` if it is an integer."""
    forms = [form for form in _forms(schema) if form.get("type") != "null"]
    forms = [each for form in forms for each in _forms(form.get("items", form))]
    parsers = [_PARSERS.get(form.get("format")) or _PARSERS.get(form.get("type")) for form in forms]

    def one(text: str) -> str:
        for parse in parsers:
            if parse is None:  # it may be plain text, where every character counts
                break
            with suppress(ValueError, OverflowError):
                return str(parse(text))
        return text

    return lambda value: one(value) if isinstance(value, str) else tuple(map(one, value))


def _forms(schema: object) -> list[Schema]:
    """The alternatives of a schema, each with one type."""
    if not isinstance(schema, dict):
        return [{}]
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return [form for each in alternatives for form in _forms(each)]
    kinds = schema.get("type")
    return [schema | {"type": kind} for kind in kinds] if isinstance(kinds, list) else [schema]


def _number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        number = float(text)
        return int(number) if number.is_integer() else number


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment


_PARSERS: dict[object, Callable[[str], object]] = {
    "integer": _number,
    "number": _number,
    "boolean": lambda text: msgspec.convert(text, bool, strict=False),
    "uuid": UUID,
    "date": date.fromisoformat,
    "date-time": _moment,
}
