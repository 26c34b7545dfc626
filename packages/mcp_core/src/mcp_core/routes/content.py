"""What a response's bytes are: JSON, text or neither."""

import codecs
import zlib
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import Literal

from msgspec import Struct

_TEXT_ENDINGS = (
    *("/xml", "+xml", "/yaml", "/x-yaml", "+yaml", "/toml", "/csv", "/sql", "/graphql"),
    *("/javascript", "/x-ndjson", "/jsonl", "/x-www-form-urlencoded"),
)
BINARY = "application/octet-stream"


class Kind(Struct, frozen=True):
    mime_type: str
    form: Literal["json", "msgpack", "text", "binary"]
    charset: str = "utf-8"


@lru_cache(256)
def kind_of(content_type: bytes) -> Kind:
    mime_type, *parameters = (
        part.strip() for part in content_type.decode("latin-1").lower().split(";")
    )
    charset = "utf-8"
    for parameter in reversed(parameters):  # Litestar appends its own to the one that is stated
        if parameter.startswith("charset="):
            with suppress(LookupError):
                charset = codecs.lookup(parameter.removeprefix("charset=").strip('"')).name
    if is_json(mime_type):
        return Kind(mime_type, "json", charset)
    if mime_type.endswith("msgpack"):
        return Kind(mime_type, "msgpack")
    if mime_type.startswith("text/") or mime_type.endswith(_TEXT_ENDINGS) or not mime_type:
        return Kind(mime_type or "text/plain", "text", charset)
    return Kind(mime_type, "binary")


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].rstrip().endswith(("/json", "+json"))


def text_of(body: bytes, charset: str, *, is_whole: bool = True) -> str | None:
    """None if the bytes are no text after all: Litestar labels any `bytes` as plain text."""
    try:
        return codecs.getincrementaldecoder(charset)().decode(body, is_whole)
    except UnicodeError:
        return None


def decompress(body: bytes, coding: bytes, limit: int) -> bytes:
    """No coding was asked for, but Litestar's cache serves whatever it stored for a browser."""
    if coding in (b"gzip", b"deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, limit + 1)
    if coding == b"br":
        plain: bytes = import_module("brotli").decompress(body)
        return plain
    if coding == b"identity":
        return body
    raise ValueError(f"The route's response has the unknown coding {coding!r}.")
