"""From the argument `data` to the body that a route expects."""

import binascii
import mimetypes
import re
import secrets
from base64 import b64decode
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias
from urllib.parse import urlencode

import msgspec
from litestar.enums import RequestEncodingType

from mcp_core.errors import ArgumentError
from mcp_core.schemas import Schema

Encode: TypeAlias = Callable[[Any], tuple[bytes, bytes]]
"""Gives the body and its content type."""

FILE: Schema = {
    "type": "object",
    "properties": {
        "base64": {"type": "string", "description": "The content, in base64."},
        "name": {"type": "string", "description": "The file's name."},
        "type": {"type": "string", "description": "The media type, such as image/png."},
    },
    "required": ["base64"],
    "additionalProperties": False,
}

_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(;[ -~]*)?", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def as_text(value: object) -> str:
    """A value as it is written in a path, a query, a header or a form."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        value = int(value)  # JSON Schema takes 2.0 for an integer, and `int` would not
    return msgspec.json.encode(value).decode()


def encode_json(data: Any) -> tuple[bytes, bytes]:
    return msgspec.json.encode(data), b"application/json"


def encode_raw(file: dict[str, str]) -> tuple[bytes, bytes]:
    try:
        content = b64decode("".join(file["base64"].split()), validate=True)
    except (binascii.Error, ValueError):
        raise ArgumentError("Invalid arguments. A file's `base64` is not base64.") from None
    guessed = mimetypes.guess_type(f"/{file.get('name')}")[0]
    media_type = file.get("type") or guessed or "application/octet-stream"
    if not _MEDIA_TYPE.fullmatch(media_type):
        raise ArgumentError("Invalid arguments. A file's `type` must look like image/png.")
    return content, media_type.encode()


def _encode_msgpack(data: Any) -> tuple[bytes, bytes]:
    try:
        return msgspec.msgpack.encode(data), b"application/x-msgpack"
    except OverflowError:
        raise ArgumentError("Invalid arguments. An integer in `data` is over 64 bits.") from None


def _encode_form(data: Any) -> tuple[bytes, bytes]:
    pairs = [(name, as_text(value)) for name, value in _fields(data)]
    return urlencode(pairs).encode(), b"application/x-www-form-urlencoded"


def _encode_multipart(data: Any) -> tuple[bytes, bytes]:
    boundary = secrets.token_hex(16).encode()
    parts = []
    for name, value in _fields(data):
        head = b'Content-Disposition: form-data; name="%b"' % _quoted(name)
        if _is_file(value):
            content, media_type = encode_raw(value)
            filename = _quoted(value.get("name") or name)
            head += b'; filename="%b"\r\nContent-Type: %b' % (filename, media_type)
        else:
            content = as_text(value).encode()
        parts += [b"--", boundary, b"\r\n", head, b"\r\n\r\n", content, b"\r\n"]
    body = b"".join([*parts, b"--", boundary, b"--\r\n"])
    return body, b"multipart/form-data; boundary=" + boundary


def _fields(data: Any) -> Iterator[tuple[str, Any]]:
    """A form repeats the name of a list, and has no null."""
    named = data if isinstance(data, dict) and not _is_file(data) else {"file": data}
    for name, value in named.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, item


def _is_file(value: object) -> bool:
    return (
        isinstance(value, dict)
        and "base64" in value
        and all(key in FILE["properties"] and isinstance(value[key], str) for key in value)
    )


def _quoted(name: str) -> bytes:
    if _CONTROL.search(name):
        raise ArgumentError("Invalid arguments. A name in a form cannot hold a control character.")
    return name.replace("\\", "\\\\").replace('"', '\\"').encode()


ENCODINGS: dict[str, Encode] = {
    RequestEncodingType.MESSAGEPACK: _encode_msgpack,
    RequestEncodingType.URL_ENCODED: _encode_form,
    RequestEncodingType.MULTI_PART: _encode_multipart,
}
"""Litestar reads a body of any other media type as JSON."""
