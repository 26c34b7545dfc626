"""From what a class returns to a result, and from its annotation to an output schema."""

from collections.abc import Mapping
from typing import Any, get_args

import mcp_types as types
import msgspec
from mcp.server.mcpserver import Audio, Image

from mcp_core import results
from mcp_core.errors import DeclarationError, NotFoundError
from mcp_core.results import PromptMessage, Result
from mcp_core.schemas import Schema
from mcp_core.schemas.typed import encode, is_a, members, object_schema

JSON, TEXT, BINARY = "application/json", "text/plain", "application/octet-stream"

_BYTES = (bytes, bytearray, memoryview)
_BLOCKS: tuple[type[Any], ...] = (*get_args(types.ContentBlock), Image, Audio)
_CONTENTS = (types.TextResourceContents, types.BlobResourceContents)
_SEQUENCES = (list, tuple)


def output_schema(annotation: Any, place: str) -> tuple[Schema | None, bool]:
    """The schema of a tool's structured content, if it has one, and whether that is wrapped."""
    kinds = [kind for kind in members(annotation) if kind is not type(None)]
    if not kinds or any(map(_is_unstructured, kinds)):
        return None, False
    try:
        wrapper = object_schema({"result": annotation}, "serialization")
    except TypeError as error:
        fix = "the return type has no JSON form. Change it, or set `output_schema = None`."
        raise DeclarationError(place, f"{fix} {error}") from None
    value = wrapper["properties"]["result"]
    if all(map(_is_text, value.get("anyOf", [value]))):
        return None, False  # str, and such types as UUID and date: they are text
    if all(each.get("type") == "object" for each in value.get("anyOf", [value])):
        del wrapper["properties"]
        return wrapper | value, False
    return wrapper | {"required": ["result"]}, True


def _is_text(schema: Schema) -> bool:
    choices = schema.get("enum", [None])
    return schema.get("type") == "string" or all(isinstance(each, str) for each in choices)


def _is_unstructured(kind: Any) -> bool:
    if kind in (Any, object) or is_a(kind, (str, *_BYTES, *_BLOCKS, types.Result)):
        return True
    inner = [each for argument in get_args(kind) for each in members(argument)]
    return any(is_a(each, _BLOCKS) for each in inner) or kind is None


def text_for_none(annotation: Any) -> str:
    """From a tool that may return something else, None is an answer and no mere success."""
    has_value = any(kind not in (Any, object, type(None)) for kind in members(annotation))
    return "null" if has_value else "Done."


def tool_result(value: object, name: str, max_bytes: int, wrapped: bool, nothing: str) -> Result:
    """`wrapped` says that the output schema has the value under "result", whatever it is."""
    if type(value) is dict:
        return results.json_result(encode(value), max_bytes, wrap=wrapped)
    if not wrapped:
        if isinstance(value, str):
            return results.text_result(str.__str__(value), max_bytes)
        if value is None:
            return results.text_result(nothing, max_bytes)
        if isinstance(value, _BYTES):
            return results.binary_result(bytes(value), BINARY, f"tool://{name}", max_bytes)
    if (result := _from_sdk(value)) is not None:
        results.check_size(len(encode(result)), max_bytes)
        return result
    data = encode(value)
    if not wrapped and data.startswith(b'"'):
        return results.text_result(msgspec.json.decode(data), max_bytes)
    return results.json_result(data, max_bytes, wrap=wrapped or not data.startswith(b"{"))


def _from_sdk(value: object) -> Result | None:
    # Asking a pydantic class about an instance is slow, so this looks at the types.
    if isinstance(value, msgspec.Struct):
        return None
    if isinstance(value, types.Result):
        return results.dump(value)
    items = value if isinstance(value, _SEQUENCES) else [value]
    if any(issubclass(kind, _BLOCKS) for kind in set(map(type, items))):
        return {"content": [results.dump(_block(item)) for item in items]}
    return None


def _block(item: object) -> types.ContentBlock:
    if isinstance(item, Image):
        return item.to_image_content()
    if isinstance(item, Audio):
        return item.to_audio_content()
    if isinstance(item, _BLOCKS):
        return item  # type: ignore[no-any-return]
    return types.TextContent(text=item if isinstance(item, str) else encode(item).decode())


def mime_type_of(annotation: Any) -> str | None:
    """A resource's type, where its annotation leaves no doubt."""

    def one(kind: Any) -> str | None:
        if is_a(kind, (str, *_BYTES)):
            return TEXT if is_a(kind, str) else BINARY
        inner = [kind, *(each for argument in get_args(kind) for each in members(argument))]
        return None if _is_unstructured(kind) or any(is_a(k, _CONTENTS) for k in inner) else JSON

    found = {one(kind) for kind in members(annotation) if kind is not type(None)}
    return found.pop() if len(found) == 1 else None


def resource_result(value: object, uri: str, mime_type: str | None, max_bytes: int) -> Result:
    if value is None:
        raise NotFoundError("Resource not found")
    if isinstance(value, str):
        return results.resource_result(uri, value, mime_type or TEXT, max_bytes)
    if isinstance(value, Image | Audio):
        block = results.dump(_block(value))
        value = types.BlobResourceContents(
            uri=uri, blob=block["data"], mime_type=mime_type or block["mimeType"]
        )
    if isinstance(value, _BYTES):
        return results.resource_result(uri, bytes(value), mime_type or BINARY, max_bytes)
    items: Any = value if isinstance(value, _SEQUENCES) else [value]
    if items and isinstance(items[0], _CONTENTS):
        value = types.ReadResourceResult(contents=list(items))
    if isinstance(value, types.Result):
        result = results.dump(value)
        results.check_size(len(encode(result)), max_bytes, ran=False)
        return result
    return results.resource_result(uri, encode(value).decode(), mime_type or JSON, max_bytes)


def prompt_result(value: object) -> Result:
    if isinstance(value, types.Result):
        return results.dump(value)
    items = value if isinstance(value, _SEQUENCES) else [value]
    return results.prompt_result([_message(item) for item in items])


def _message(item: object) -> PromptMessage | types.PromptMessage:
    if isinstance(item, types.PromptMessage):
        return item
    if isinstance(item, Mapping):
        content = item["content"]
        block = content if isinstance(content, Mapping) else _block(content)
        return types.PromptMessage.model_validate({**item, "content": block})
    if isinstance(item, PromptMessage):
        if item.role not in ("user", "assistant"):
            raise TypeError(f"A prompt's message is the user's or the assistant's: {item.role!r}.")
        return PromptMessage(item.role, _block(item.content))
    if isinstance(item, (str, *_BLOCKS)):
        return PromptMessage("user", _block(item))
    raise TypeError(f"A prompt returns a string or messages, not a {type(item).__name__}.")
