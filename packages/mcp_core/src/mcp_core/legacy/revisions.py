"""What each older revision cannot express."""

from collections.abc import Mapping
from typing import Any

import msgspec

from mcp_core.asking.interview import Request
from mcp_core.asking.questions import is_declared, lacking
from mcp_core.results import Result, text_block
from mcp_core.schemas import Schema

REVISIONS = NEWEST, WITH_FORMS, OLDEST = ("2025-11-25", "2025-06-18", "2025-03-26")
_MOST_CAPABILITY_BYTES = 1024  # they travel in a header of every request
_ASKING = ("elicitation", "sampling", "roots")


def usable(capabilities: Mapping[str, Any], revision: str) -> dict[str, Any]:
    """What a session remembers of the capabilities that its client declared."""
    kept = {name: value for name, value in capabilities.items() if name != "elicitation"}
    if len(msgspec.json.encode(kept)) > _MOST_CAPABILITY_BYTES:
        kept = {name: {} for name in _ASKING if type(kept.get(name)) is dict}
    known = {NEWEST: ("form", "url"), WITH_FORMS: ("form",), OLDEST: ()}[revision]
    if modes := [mode for mode in known if is_declared(capabilities, "elicitation", mode)]:
        kept["elicitation"] = {mode: {} for mode in modes}
    return kept


def unaskable(capabilities: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in capabilities.items() if name not in _ASKING}


def older_request(request: Request, revision: str, id: str) -> Request:
    if request["method"] != "elicitation/create":
        return request
    params = dict(request["params"])
    if params["mode"] == "url":
        params["elicitationId"] = id
    elif revision != NEWEST:
        del params["mode"]
        schema = params["requestedSchema"]
        fields = {name: _older_field(field) for name, field in schema["properties"].items()}
        params["requestedSchema"] = schema | {"properties": fields}
    return request | {"params": params}


def drop_links(result: Result) -> None:
    """2025-03-26 has no resource links, and its clients refuse a whole result that holds one."""
    if "content" in result:
        result["content"] = [_as_text(block) for block in result["content"]]
    if "messages" in result:
        result["messages"] = [m | {"content": _as_text(m["content"])} for m in result["messages"]]


def _older_field(field: Schema) -> Schema:
    if field["type"] == "array":
        raise lacking({"elicitation": {"form": {}}}, f"multiple choice, as {NEWEST} does")
    if choices := field.get("oneOf"):
        return {word: value for word, value in field.items() if word != "oneOf"} | {
            "enum": [choice["const"] for choice in choices],
            "enumNames": [choice.get("title", choice["const"]) for choice in choices],
        }
    return field


def _as_text(block: dict[str, Any]) -> dict[str, Any]:
    if block["type"] != "resource_link":
        return block
    lines = [f"{block.get('title') or block['name']}: {block['uri']}", block.get("description")]
    kept = {"annotations": block["annotations"]} if "annotations" in block else {}
    return text_block("\n".join(filter(None, lines))) | kept
