"""Translations, read straight from `<directory>/<locale>.po`: there is nothing to compile."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from babel.messages import Catalog
from babel.messages.pofile import PoFileError, read_po

_MAX_HEADER = 256  # characters of Accept-Language that are read; browsers send under 100
_RANGE = re.compile(r"\s*([\w*-]+)\s*(?:;\s*q\s*=\s*(\d*\.?\d+)\s*)?", re.ASCII)
_LINE = re.compile(r'\s*(#.*|(msg[\w\[\]]+ +)?"([^"\\]|\\.)*")?\s*')


class TranslationError(Exception):
    """A .po file cannot be read. The message names the file and the line."""


class Translations:
    """The messages of some directories, the later winning. A locale is spelled `fr` or `pt-BR`."""

    def __init__(self, *directories: Path | str, default: str = "en") -> None:
        self.default = _spelled(default)
        found: dict[str, dict[str, str]] = {self.default: {}}
        for directory in directories:
            for path in sorted(Path(directory).glob("[!.]*.po")):
                found.setdefault(_spelled(path.stem), {}).update(
                    (message.id, message.string)
                    for message in read_catalog(path)
                    if isinstance(message.id, str) and isinstance(message.string, str)
                    if message.id and message.string and not (message.fuzzy or message.context)
                )
        # `fr-CA` need only hold what differs from `fr`.
        self._messages = {
            locale: found.get(_language(locale), {}) | messages
            for locale, messages in found.items()
        }
        self.locales = tuple(found)
        self._negotiate = lru_cache(maxsize=512)(self._best)

    def negotiate(self, accept_language: str | None) -> str:
        """The best of `locales` for an `Accept-Language` header or a single tag, or the default."""
        return self._negotiate(accept_language[:_MAX_HEADER]) if accept_language else self.default

    def gettext(self, locale: str, msgid: str) -> str:
        """The translation of a text, or the text itself."""
        return self.lookup(locale, msgid) or msgid

    def lookup(self, locale: str, key: str) -> str | None:
        """The text for a key, if the locale has one."""
        return self._messages.get(locale, {}).get(key)

    def _best(self, header: str) -> str:
        matches = filter(None, map(_RANGE.fullmatch, header.lower().split(",")))
        weights = {_spelled(match[1]): float(match[2] or 1) for match in matches}
        offered = [locale for locale in self.locales if weights.get(locale, 1) > 0]
        for tag in sorted(filter(weights.get, weights), key=lambda tag: -weights[tag]):
            subtags = tag.split("-")
            broader = ("-".join(subtags[:end]) for end in range(len(subtags), 0, -1))
            siblings = (locale for locale in offered if subtags[0] in (_language(locale), "*"))
            for candidate in (*broader, *siblings):
                if candidate in offered:
                    return candidate
        return self.default


def read_catalog(path: Path) -> Catalog:
    """Parse a UTF-8 .po file strictly."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TranslationError(f"{path}, line {line}: not UTF-8. Save it as UTF-8.") from None
    number = 0

    def lines() -> Iterator[str]:
        nonlocal number
        for number, line in enumerate(text.split("\n"), 1):  # noqa: B007
            # Babel drops a string's first and last character without checking that they are quotes.
            if not _LINE.fullmatch(line):
                raise ValueError('expected msgid "text", msgstr "text", "more text" or a # comment')
            yield line

    try:
        return read_po(lines(), abort_invalid=True)
    except PoFileError as error:
        reason = str(error).removesuffix(f" on {error.lineno}")
        raise TranslationError(f"{path}, line {error.lineno + 1}: {reason}") from None
    except ValueError as error:
        raise TranslationError(f"{path}, line {number}: {error}") from None


def _spelled(tag: str) -> str:
    language, *rest = tag.replace("_", "-").split("-")
    return "-".join([language.lower(), *(p.title() if len(p) == 4 else p.upper() for p in rest)])


def _language(locale: str) -> str:
    return locale.partition("-")[0]
