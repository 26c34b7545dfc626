"""A result, in the terms that a test asserts on."""

from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from mcp_types import CallToolResult, ErrorData, GetPromptResult, ReadResourceResult

R = TypeVar("R", CallToolResult, ReadResourceResult, GetPromptResult)


@dataclass(frozen=True)
class Outcome(Generic[R]):
    """What a call, a read or a prompt came to."""

    text: str
    """All of its text, a line for each block, or else the message of `error`."""
    structured_content: Any = None
    """A tool's structured content, or the value of a resource that is JSON."""
    is_error: bool = False
    error: ErrorData | None = None
    """The JSON-RPC error or the HTTP refusal that came in place of a result."""
    answer: R | None = None

    @property
    def result(self) -> R:
        """The SDK's own result."""
        if self.answer is None:
            raise AssertionError(f"There is no result, but an error: {self.text}")
        return self.answer

    @property
    def status(self) -> int | None:
        """The HTTP status of a refusal, such as 403 for too few scopes."""
        data = self.error and self.error.data
        return data.get("status") if isinstance(data, dict) else None

    @property
    def blob(self) -> bytes:
        """The bytes of its images, audio and blobs."""
        parts = _parts(self.result)
        return b"".join(b64decode(getattr(p, "blob", "") or getattr(p, "data", "")) for p in parts)


def _parts(result: CallToolResult | ReadResourceResult | GetPromptResult) -> list[Any]:
    if isinstance(result, ReadResourceResult):
        return list(result.contents)
    blocks = (
        result.content
        if isinstance(result, CallToolResult)
        else [m.content for m in result.messages]
    )
    return [getattr(block, "resource", block) for block in blocks]


def outcome_of(result: R) -> Outcome[R]:
    parts = _parts(result)
    text = "\n".join(part.text for part in parts if hasattr(part, "text"))
    if isinstance(result, CallToolResult):
        return Outcome(text, result.structured_content, result.is_error, answer=result)
    if parts and "json" in (getattr(parts[0], "mime_type", None) or ""):
        with suppress(msgspec.DecodeError):
            return Outcome(text, msgspec.json.decode(text), answer=result)
    return Outcome(text, answer=result)
