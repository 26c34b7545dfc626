"""The four lists. Each is encoded once for each locale, and then only copied."""

from collections.abc import Iterable
from functools import cache

import msgspec
from msgspec import Raw

from app_kit.locales import Translations
from mcp_core.catalog import Entry
from mcp_core.context import RequestContext
from mcp_core.definitions import define, translator
from mcp_core.errors import ProtocolError
from mcp_core.results import Result


class Listing:
    """One list. `field` is the member of the result that holds it."""

    def __init__(self, field: str, entries: Iterable[Entry], translations: Translations) -> None:
        self.field = field
        self.entries = tuple(entries)
        self._translations = translations
        self._encoded = cache(self._encode)  # negotiation yields only locales that have a file

    async def page(self, ctx: RequestContext) -> Result:
        config = ctx.server.config
        items, whole = self._encoded(ctx.locale)
        if config.visible_to is not None:
            pairs = zip(self.entries, items, strict=True)
            items = [item for entry, item in pairs if await ctx.server.shows(ctx, entry)]
        start = _offset(ctx.params.get("cursor"), len(items))
        end = start + config.page_size
        is_whole = start == 0 and len(items) == len(self.entries) <= end
        result: Result = {self.field: whole if is_whole else items[start:end]}
        if end < len(items):
            result["nextCursor"] = str(end)
        return result

    def _encode(self, locale: str) -> tuple[list[Raw], Raw]:
        translate = translator(self._translations, locale)
        items = [Raw(msgspec.json.encode(define(entry, translate))) for entry in self.entries]
        return items, Raw(msgspec.json.encode(items))


def _offset(cursor: object, length: int) -> int:
    if cursor is None:
        return 0
    is_number = isinstance(cursor, str) and len(cursor) < 10 and cursor.isdecimal()
    if is_number and (offset := int(str(cursor))) < length:
        return offset
    raise ProtocolError("Invalid cursor. List again from the start.")
