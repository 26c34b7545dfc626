"""Icons that are files travel as `data:` URLs, which a client shows without a request."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from mcp_core.cards.files import Folder
from mcp_core.errors import DeclarationError
from mcp_core.options import Icon

MAX_ICON_BYTES = 64 * 1024  # each tool that has the icon repeats it in every list


def inline_icon(icon: Icon, folder: Folder) -> Icon:
    url = urlsplit(icon.src)
    if url.scheme in ("https", "data"):
        return icon
    if url.scheme or url.netloc:
        problem = f"clients refuse the icon {icon.src!r}. Use an https: URL or a file in ui_base."
        raise DeclarationError(folder.place, problem)
    if folder.find(icon.src).stat().st_size > MAX_ICON_BYTES:
        problem = f"the icon {icon.src!r} is over {MAX_ICON_BYTES} bytes. Shrink it, or use a URL."
        raise DeclarationError(folder.place, problem)
    src, mime_type = folder.image(icon.src, icon.mime_type)
    return replace(icon, src=src, mime_type=mime_type)
