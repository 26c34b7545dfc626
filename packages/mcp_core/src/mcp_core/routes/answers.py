"""From a route's response to the result of a tool, or of a resource."""

import logging
from functools import cached_property
from typing import Any

import jsonschema_rs
import msgspec

from mcp_core.errors import PublicError
from mcp_core.live.spool import Spool
from mcp_core.results import (
    Result,
    binary_block,
    binary_result,
    check_size,
    cut_notice,
    json_result,
    resource_result,
    text_block,
    text_result,
)
from mcp_core.routes.calls import Answer
from mcp_core.routes.content import BINARY, kind_of, text_of
from mcp_core.routes.failures import status_line
from mcp_core.routes.outputs import Output

logger = logging.getLogger("moorage.mcp")

CHECKED_BYTES = 16 * 1024
"""A result up to this size is compared with its schema. For a larger one, that would cost more
than the rest of the call, so the handler's annotation is believed."""

_parse = msgspec.json.Decoder().decode
_skim = msgspec.json.Decoder(msgspec.Raw).decode


class ToolResults:
    """Converts the answers of one tool."""

    def __init__(self, name: str, output: Output | None, max_bytes: int, *, is_void: bool) -> None:
        self._is_void = is_void
        self._name = name
        self._output = output
        self._max_bytes = max_bytes
        self._uri = f"tool://{name}"

    def convert(self, answer: Answer) -> Result:
        if answer.status >= 300:
            result = self._notice(answer, "Nothing was followed." if answer.status != 304 else "")
        elif answer.spool is not None:
            result = self._spooled(answer, answer.spool)
        elif answer.status == 204 or (self._is_void and answer.body in (b"", b"null")):
            result = self._notice(answer, "Done.")
        elif not answer.body:
            result = self._notice(answer, "The response is empty.")
        else:
            result = (answer.kind.form == "json" and self._json(answer)) or self._other(answer)
        if answer.notes:
            result["content"].append(text_block("\n".join(answer.notes)))
        if self._output is not None and "structuredContent" not in result:
            # Only an error may lack what the schema promises.
            notice = "The operation did run, but its result is not of the declared form."
            result["content"].append(text_block(notice))
            result["isError"] = True
        return result

    def _notice(self, answer: Answer, text: str) -> Result:
        return {"content": [text_block(f"{status_line(answer.status)}. {text}".rstrip())]}

    def _json(self, answer: Answer) -> Result | None:
        """None unless the body is what it says: spliced in unseen, it could forge the reply."""
        body, output = answer.body, self._output
        check_size(answer.size, self._max_bytes)
        try:
            if b"\n" in body or b"\r" in body:  # they would end the event that carries the result
                body = msgspec.json.format(body, indent=-1)
            if output is None or len(body) > CHECKED_BYTES:
                is_object = memoryview(_skim(body))[0] == ord("{")
                is_wrapped = not is_object if output is None else output.is_wrapped
                fits = is_wrapped or is_object
            else:
                is_wrapped, value = output.is_wrapped, _parse(body)
                fits = self._validator.is_valid({"result": value} if is_wrapped else value)
            if fits:
                return json_result(body, self._max_bytes, wrap=is_wrapped)
        except (ValueError, RecursionError):
            return None
        logger.warning("The result of %s does not fit its return annotation", self._name)
        return None

    @cached_property
    def _validator(self) -> Any:
        assert self._output is not None
        return jsonschema_rs.validator_for(self._output.schema, validate_formats=False)

    def _other(self, answer: Answer) -> Result:
        kind, limit = answer.kind, self._max_bytes
        if kind.form in ("binary", "msgpack"):
            return binary_result(answer.body, kind.mime_type, self._uri, limit)
        is_whole = answer.size <= limit
        text = text_of(answer.body[:limit], kind.charset, is_whole=is_whole)
        if text is None:
            return binary_result(answer.body, _blob_type(answer), self._uri, limit)
        if is_whole:
            return text_result(text, limit)
        return {"content": [text_block(text + cut_notice(limit))]}

    def _spooled(self, answer: Answer, spool: Spool) -> Result:
        kind, limit = answer.kind, self._max_bytes
        is_text = _starts_as_text(answer)
        if kind.form == "text" and is_text and answer.size > limit:
            text = spool.as_text(kind.charset, most=limit, end=cut_notice(limit))
            return {"content": [text_block(text)]}
        check_size(answer.size, limit)
        if not is_text:
            return {"content": [binary_block(spool.as_base64(), _blob_type(answer), self._uri)]}
        result: Result = {"content": [text_block(spool.as_text(kind.charset))]}
        if kind.form == "json" and self._output is not None:
            value = spool.as_json()
            result["structuredContent"] = {"result": value} if self._output.is_wrapped else value
        return result


def read_result(answer: Answer, uri: str, mime_type: str | None, max_bytes: int) -> Result:
    """A resource's contents. `mime_type` is the declared one, which goes before the response's."""
    if answer.status >= 300:
        raise PublicError(" ".join([f"{status_line(answer.status)}.", *answer.notes]))
    check_size(answer.size, max_bytes, ran=False)
    kind = answer.kind
    if (spool := answer.spool) is not None:
        if _starts_as_text(answer):
            own = {"mimeType": mime_type or kind.mime_type, "text": spool.as_text(kind.charset)}
        else:
            own = {"mimeType": mime_type or _blob_type(answer), "blob": spool.as_base64()}
        return {"contents": [{"uri": uri} | own]}
    is_text = kind.form in ("json", "text") and not _is_binary(mime_type)
    if is_text and (text := text_of(answer.body, kind.charset)) is not None:
        return resource_result(uri, text, mime_type or kind.mime_type, max_bytes)
    return resource_result(uri, answer.body, mime_type or _blob_type(answer), max_bytes)


def _is_binary(mime_type: str | None) -> bool:
    return mime_type is not None and kind_of(mime_type.encode()).form == "binary"


def _starts_as_text(answer: Answer) -> bool:
    if answer.kind.form not in ("json", "text"):
        return False
    return text_of(answer.body, answer.kind.charset, is_whole=False) is not None


def _blob_type(answer: Answer) -> str:
    """Litestar falls back on these two types, so they say nothing of bytes that are no text."""
    mime_type = answer.kind.mime_type
    return BINARY if mime_type in ("text/plain", "application/json") else mime_type
