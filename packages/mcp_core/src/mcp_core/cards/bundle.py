"""Makes one document of a card and the files that it names, since a host fetches nothing else."""

import posixpath
import re
from html import escape
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mcp_core.cards.files import Folder
from mcp_core.errors import DeclarationError

HOST_SCRIPT = "mcp:host.js"

Attributes = dict[str, str | None]


def bundle(name: str, folder: Folder) -> str:
    """The card's HTML as written, with its local scripts, stylesheets and images inlined."""
    html = _Bundler(name, folder).run()
    if not html.strip():
        raise DeclarationError(folder.place, f"the card {name} is empty. Write its HTML.")
    return html


class _Bundler(HTMLParser):
    def __init__(self, name: str, folder: Folder) -> None:
        super().__init__()
        self._name = name
        self._folder = folder
        self._source = folder.text(name)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", self._source))]
        self._parts: list[str] = []
        self._copied = 0

    def run(self) -> str:
        self.feed(self._source)
        self.close()
        return "".join([*self._parts, self._source[self._copied :]])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if (inlined := self._inline(tag, dict(attrs))) is not None:
            line, column = self.getpos()
            start = self._line_starts[line - 1] + column
            self._parts += [self._source[self._copied : start], inlined]
            self._copied = start + len(self.get_starttag_text() or "")

    def _inline(self, tag: str, attributes: Attributes) -> str | None:
        is_stylesheet = tag == "link" and (attributes.get("rel") or "").lower() == "stylesheet"
        reference = (attributes.pop("href" if is_stylesheet else "src", None) or "").strip()
        if tag == "script" and reference == HOST_SCRIPT:
            return "<script>" + Path(__file__).with_name("host.js").read_text(encoding="utf-8")
        url = urlsplit(reference)
        if url.scheme or url.netloc or not url.path:
            return None
        name = posixpath.join(posixpath.dirname(self._name), unquote(url.path))
        folder = Folder(self._folder.base, f"{self._name}, line {self.getpos()[0]}")
        if tag == "img":
            return _tag("img", attributes | {"src": folder.image(name)[0]})
        if is_stylesheet:
            del attributes["rel"]
            css = re.sub("(?i)<(?=/style)", r"\\3c ", folder.text(name))
            return f"{_tag('style', attributes)}{css}</style>"
        if tag == "script":
            if "defer" in attributes and attributes.get("type") != "module":
                problem = 'browsers ignore defer on an inlined script. Write type="module".'
                raise DeclarationError(folder.place, problem)
            code = re.sub("(?i)<(?=/script|!--)", r"\\x3c", folder.text(name))
            return f"{_tag('script', attributes)}{code}\n"
        return None


def _tag(name: str, attributes: Attributes) -> str:
    pairs = "".join(f' {key}="{escape(value or "")}"' for key, value in attributes.items())
    return f"<{name}{pairs}>"
