"""A response that is too large to hold, kept in a temporary file until it has been sent."""

import codecs
from base64 import b64encode
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

import msgspec

from mcp_core.context import RequestContext
from mcp_core.results import Streamed

_CHUNK_BYTES = 3 * 64 * 1024  # base64 can be joined only at multiples of three


class Spool:
    """The file has no name, so not even a killed process leaves it behind."""

    def __init__(self, ctx: RequestContext) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self.size = 0
        ctx.defer(self._file.close)

    def write(self, chunk: bytes) -> None:
        self.size += self._file.write(chunk)

    def as_json(self) -> Streamed:
        """The content itself, which must be valid JSON."""
        return Streamed(self._chunks)

    def as_text(
        self, encoding: str = "utf-8", *, most: int | None = None, end: str = ""
    ) -> Streamed:
        """A JSON string of the content, or of its first `most` bytes, followed by `end`."""
        decoder = codecs.getincrementaldecoder(encoding)

        def escaped() -> Iterator[bytes]:
            decode = decoder("replace").decode
            for chunk in self._chunks(most):
                yield msgspec.json.encode(decode(chunk))[1:-1]
            yield msgspec.json.encode(end or decode(b"", True))[1:-1]

        return Streamed(lambda: _quoted(escaped()))

    def as_base64(self) -> Streamed:
        return Streamed(lambda: _quoted(map(b64encode, self._chunks())))

    def _chunks(self, most: int | None = None) -> Iterator[bytes]:
        size = self.size if most is None else min(most, self.size)
        self._file.seek(0)
        for start in range(0, size, _CHUNK_BYTES):
            yield self._file.read(min(_CHUNK_BYTES, size - start))


def _quoted(chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield b'"'
    yield from chunks
    yield b'"'
