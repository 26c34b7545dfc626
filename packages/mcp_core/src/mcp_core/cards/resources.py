"""A card as a `ui://` resource (MCP Apps, revision 2026-01-26)."""

import posixpath
from hashlib import blake2b
from typing import Annotated, Any, Literal
from urllib.parse import quote

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from mcp_core.cards.bundle import bundle
from mcp_core.cards.files import Folder
from mcp_core.catalog import ResourceEntry, parse_template
from mcp_core.context import RequestContext
from mcp_core.errors import DeclarationError
from mcp_core.options import Card, Options
from mcp_core.results import Result

MIME_TYPE = "text/html;profile=mcp-app"
KEEP_SECONDS = 24 * 60 * 60

_Origin = Annotated[str, Meta(pattern=r"^(http|ws)s?://[^\s;,'\"]+\Z")]
_Permission = Literal["camera", "microphone", "geolocation", "clipboard_write"]


class CardResources:
    """The resources of one server's cards.

    Hosts cache a card by its URI, so the URI that tools link to ends in a hash of the content. Any
    other version, or none, still gives today's card: old conversations hold old URIs.
    """

    def __init__(self) -> None:
        self.entries: list[ResourceEntry] = []
        self._added: dict[str, tuple[dict[str, Any], ResourceEntry]] = {}

    def add(self, declared: str | Card, folder: Folder) -> str:
        """The URI to link to. Tools that share a card share its resource."""
        card = Card(declared) if isinstance(declared, str) else declared
        name, frame = posixpath.normpath(card.path), _frame(card, folder.place)
        if name not in self._added:
            current, others = _entries(name, bundle(name, folder), frame, folder.place)
            self.entries += [current, others]
            self._added[name] = frame, current
        first_frame, current = self._added[name]
        if frame != first_frame:
            problem = f"{current.place} gives {name} other settings. Share one Card between them."
            raise DeclarationError(folder.place, problem)
        return str(current.template)


def _entries(
    name: str, html: str, frame: dict[str, Any], place: str
) -> tuple[ResourceEntry, ResourceEntry]:
    meta = {"ui": frame} if frame else None
    content = {"mimeType": MIME_TYPE, "text": html} | ({"_meta": meta} if meta else {})
    version = blake2b(msgspec.json.encode(content), digest_size=6).hexdigest()

    async def read(ctx: RequestContext, variables: dict[str, Any]) -> Result:
        return {"contents": [{"uri": ctx.params["uri"]} | content]}

    uri = f"ui://{quote(name)}"
    current = ResourceEntry(
        name=name,
        place=place,
        options=Options(mime_type=MIME_TYPE, cache_ttl=KEEP_SECONDS),
        invoke=read,
        template=parse_template(f"{uri}?v={version}", place),
        meta=meta,
    )
    others = replace(
        current,
        name=f"{name} (any version)",
        options=Options(mime_type=MIME_TYPE),
        template=parse_template(uri + "{?v}", place),
        is_listed=False,
    )
    return current, others


class _Requests(Struct):
    connect_domains: list[_Origin]
    resource_domains: list[_Origin]
    frame_domains: list[_Origin]
    base_uri_domains: list[_Origin]
    permissions: list[_Permission]


def _frame(card: Card, place: str) -> dict[str, Any]:
    """What the card asks of the frame that a host puts it in."""
    try:
        asked = msgspec.convert(asdict(card), _Requests)
    except msgspec.ValidationError as error:
        raise DeclarationError(
            place,
            f"Card({card.path!r}) takes lists of permissions, and of origins such as "
            f"https://example.com. {error}",
        ) from None
    csp = {
        "connectDomains": asked.connect_domains,
        "resourceDomains": asked.resource_domains,
        "frameDomains": asked.frame_domains,
        "baseUriDomains": asked.base_uri_domains,
    }
    frame = {
        "csp": {directive: origins for directive, origins in csp.items() if origins},
        "permissions": {name.replace("_write", "Write"): {} for name in asked.permissions},
        "domain": card.domain,
        "prefersBorder": card.prefers_border,
    }
    return {key: value for key, value in frame.items() if value not in (None, {})}
