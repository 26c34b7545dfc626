"""Translations, read straight from `<directory>/<locale>.po`: there is nothing to compile."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, PoFileParser

LOCALE = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*")

_MAX_HEADER = 256  # characters of Accept-Language that are read; browsers send under 100
_RANGE = re.compile(r"\s*([\w*-]+)\s*(?:;\s*q\s*=\s*(\d*\.?\d+)\s*)?", re.ASCII)
_LINE = re.compile(r'\s*(#.*|(msg[\w\[\]]+ +)?"([^"\\]|\\.)*")?\s*')


class TranslationError(Exception):
    """A .po file cannot be read. The message names the file and the line."""


class Translations:
    """The messages of some directories, the later winning. A locale is spelled `fr` or `pt-BR`.

    `built_in` is a library's directory. Its messages lie beneath the others, and a locale that it
    alone has is not offered, since that would mix languages.
    """

    def __init__(
        self, *directories: Path | str, default: str = "en", built_in: Path | None = None
    ) -> None:
        self.default = spelled(default)
        own: dict[str, dict[str, str]] = {self.default: {}, **_read(directories)}
        layers = _read([built_in] if built_in else []), own
        # `fr-CA` need only hold what differs from `fr`.
        self._messages = {
            locale: {
                msgid: text
                for layer in layers
                for name in (_language(locale), locale)
                for msgid, text in layer.get(name, {}).items()
            }
            for locale in own
        }
        self.locales = tuple(own)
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
        weights = {spelled(match[1]): float(match[2] or 1) for match in matches}
        offered = [locale for locale in self.locales if weights.get(locale, 1) > 0]
        for tag in sorted(filter(weights.get, weights), key=lambda tag: -weights[tag]):
            subtags = tag.split("-")
            broader = ("-".join(subtags[:end]) for end in range(len(subtags), 0, -1))
            siblings = (locale for locale in offered if subtags[0] in (_language(locale), "*"))
            for candidate in (*broader, *siblings):
                if candidate in offered:
                    return candidate
        return self.default


def catalog_files(directory: Path | str) -> dict[str, Path]:
    """The .po files of a directory, by locale."""
    files: dict[str, Path] = {}
    for path in sorted(Path(directory).glob("[!.]*.po")):
        if not LOCALE.fullmatch(path.stem):
            raise TranslationError(f"{path}: name it for its locale, such as fr.po or pt-BR.po.")
        if (first := files.setdefault(spelled(path.stem), path)) != path:
            raise TranslationError(f"{path}: {first.name} has the same locale. Keep one of them.")
    for path in () if files else Path(directory).glob("*/LC_MESSAGES/*.po"):
        raise TranslationError(f"{path}: move it to {path.parents[1]}.po.")
    return files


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

    catalog = _Catalog()
    try:
        PoFileParser(catalog, abort_invalid=True).parse(lines())
    except PoFileError as error:
        reason = str(error).removesuffix(f" on {error.lineno}")
        raise TranslationError(f"{path}, line {error.lineno + 1}: {reason}") from None
    except ValueError as error:
        raise TranslationError(f"{path}, line {number}: {error}") from None
    return catalog


class _Catalog(Catalog):
    """Babel keeps the first of two entries for one text, so a correction below it would be lost."""

    def __setitem__(self, id: str | tuple[str, ...] | list[str], message: Message) -> None:
        first = self.get(id, message.context)
        if first and first.string != message.string:
            problem = f"line {first.lineno} has the same msgid. Keep one of them."
            raise PoFileError(problem, self, "", (message.lineno or 1) - 1)
        super().__setitem__(id, message)


def _read(directories: Sequence[Path | str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for directory in directories:
        for locale, path in catalog_files(directory).items():
            found.setdefault(locale, {}).update(
                (message.id, message.string)
                for message in read_catalog(path)
                if isinstance(message.id, str) and isinstance(message.string, str)
                if message.id and message.string and not (message.fuzzy or message.context)
            )
    return found


def spelled(tag: str) -> str:
    """`pt_br` as `pt-BR`."""
    language, *rest = tag.replace("_", "-").split("-")
    return "-".join([language.lower(), *(p.title() if len(p) == 4 else p.upper() for p in rest)])


def _language(locale: str) -> str:
    return locale.partition("-")[0]
