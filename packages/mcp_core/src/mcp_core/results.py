"""Results as they go on the wire. JSON that is already encoded is spliced in, never parsed."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

from mcp_types import ContentBlock
from msgspec import Raw, Struct
from pydantic import BaseModel

from mcp_core.errors import PublicError

Result: TypeAlias = dict[str, Any]
"""A JSON-RPC result, made afresh for each request. Values may be `Raw` or `Streamed`."""


class Streamed:
    """A JSON value that is too large to hold. `chunks()` yields its text as it is sent."""

    def __init__(self, chunks: Callable[[], Iterable[bytes]]) -> None:
        self.chunks = chunks


class PromptMessage(Struct, frozen=True):
    """One turn of a prompt. `content` is text, or one of the SDK's content blocks."""

    role: Literal["user", "assistant"]
    content: str | ContentBlock


def text_block(text: str | Streamed) -> dict[str, Any]:
    return {"type": "text", "text": text}


def dump(model: BaseModel) -> dict[str, Any]:
    """One of the SDK's models, as it goes on the wire."""
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def encodable(text: str) -> str:
    """Spells out lone surrogates, as in a file's name that is not UTF-8. JSON cannot hold them."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def error_result(message: str) -> Result:
    return {"content": [text_block(encodable(message))], "isError": True}


def text_result(text: str, max_bytes: int) -> Result:
    """A tool's text, cut at a character if it is too long."""
    text = encodable(text)
    if len(text) * 4 > max_bytes and len(data := text.encode()) > max_bytes:
        text = data[:max_bytes].decode(errors="ignore") + cut_notice(max_bytes)
    return {"content": [text_block(text)]}


def cut_notice(max_bytes: int) -> str:
    return f"\n\n[Cut here: the result is over this tool's limit of {max_bytes} bytes.]"


def json_result(data: bytes, max_bytes: int, *, wrap: bool) -> Result:
    """A tool's valid JSON, as text and as structured content. `wrap` puts it under "result"."""
    check_size(len(data), max_bytes)
    value = Raw(data)
    return {
        "content": [text_block(data.decode())],
        "structuredContent": {"result": value} if wrap else value,
    }


def binary_result(data: bytes, mime_type: str, uri: str, max_bytes: int) -> Result:
    """A tool's bytes: an image block, an audio block, or else an embedded blob named `uri`."""
    check_size(len(data), max_bytes)
    return {"content": [binary_block(_base64(data), mime_type, uri)]}


def binary_block(base64: str | Streamed, mime_type: str, uri: str) -> dict[str, Any]:
    kind = mime_type.partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": base64, "mimeType": mime_type}
    return {"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, "blob": base64}}


def resource_result(uri: str, data: str | bytes, mime_type: str, max_bytes: int) -> Result:
    check_size(len(data.encode() if isinstance(data, str) else data), max_bytes, ran=False)
    return {"contents": [_contents(uri, data, mime_type)]}


def prompt_result(value: str | Sequence[PromptMessage | BaseModel]) -> Result:
    messages = [PromptMessage("user", value)] if isinstance(value, str) else value
    return {"messages": [_message(message) for message in messages]}


def check_size(size: int, max_bytes: int, *, ran: bool = True) -> None:
    """Refuse a result that cannot be cut. `ran` is false where the operation only reads."""
    if size > max_bytes:
        outcome = (
            "The operation did run, so do not repeat it to get the result"
            if ran
            else "The read ran and changed nothing"
        )
        raise PublicError(
            f"The result is over the limit of {max_bytes} bytes (max_bytes). {outcome}. "
            "Ask for less at a time."
        )


def _contents(uri: str, data: str | bytes, mime_type: str) -> dict[str, Any]:
    if isinstance(data, str):
        return {"uri": uri, "mimeType": mime_type, "text": data}
    return {"uri": uri, "mimeType": mime_type, "blob": _base64(data)}


def _message(message: PromptMessage | BaseModel) -> dict[str, Any]:
    if isinstance(message, BaseModel):
        return dump(message)
    content = message.content
    block = text_block(content) if isinstance(content, str) else dump(content)
    return {"role": message.role, "content": block}


def _base64(data: bytes) -> str:
    return b64encode(data).decode()
