"""Patterns written for Python, respelled so that JSON Schema reads them as the handler does."""

import re

from mcp_core.schemas.walk import Schema, map_subschemas

_WORD = r"\p{L}\p{M}\p{N}_"  # JSON Schema's own \w is ASCII only, and would refuse "José"
_OUTSIDE = {r"\Z": "$", r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]", "{,": "{0,"}
_INSIDE = {r"\w": _WORD, "]": r"\]"}
_PART = re.compile(r"\\.|\{,(?=\d+\})|(?P<start>\[\^?)(?P<members>\]?(?:\\.|[^\]\\])*)\]")
_MEMBER = re.compile(r"\\.|\]")


def respell_patterns(schema: Schema) -> Schema:
    schema = map_subschemas(schema, respell_patterns)
    if isinstance(schema.get("pattern"), str):
        schema["pattern"] = _PART.sub(_respelled, schema["pattern"])
    return schema


def _respelled(part: re.Match[str]) -> str:
    if part["start"] is None:
        return _OUTSIDE.get(part[0], part[0])
    members = _MEMBER.sub(lambda each: _INSIDE.get(each[0], each[0]), part["members"])
    return f"{part['start']}{members}]"
