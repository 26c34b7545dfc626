"""`mcp translations`: keeping the .po files in step with the code."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import shorten

import click

from app_kit.locales import LOCALE, Translations, catalog_files, read_catalog, spelled
from mcp_core.cli import po
from mcp_core.cli.messages import Messages
from mcp_core.cli.project import app_module, app_package, current_app, folder_of, shown
from mcp_core.inprocess import plugin_of
from mcp_core.plugin import MCPPlugin

_PLACEHOLDER = re.compile(r"\{\w*(?=[}:!.\[])|%\(\w+\)")


@click.group()
def translations() -> None:
    """Update and check the .po files."""


@translations.command()
@click.option("--locale", "new", multiple=True, help="Start a locale, such as fr or pt-BR.")
@click.option("--keys", is_flag=True, help="Add a key for each text that the code leaves out.")
def extract(new: Sequence[str], keys: bool) -> None:
    """Add the texts that each .po file lacks. Nothing in a file is changed or removed."""
    plugin = plugin_of(current_app())
    folder = _folder(plugin)
    folder.mkdir(parents=True, exist_ok=True)
    for locale in new:
        if not LOCALE.fullmatch(locale):
            raise click.BadParameter(f"{locale!r} is not like fr or pt-BR.", param_hint="--locale")
        if spelled(locale) not in catalog_files(folder):
            po.create(folder / f"{locale}.po")
    if not (paths := catalog_files(folder)):
        raise click.ClickException(f"{shown(folder)} has no .po file. Start one: --locale fr")

    messages = _messages(plugin)
    for locale, path in paths.items():
        catalog = read_catalog(path)
        wanted = _needed(plugin.translations, locale, messages) | (messages.keys if keys else {})
        if "-" in locale and locale.partition("-")[0] in paths:
            wanted = {}  # fr-CA holds only what differs from fr
        lacking = {
            msgid: place
            for msgid, place in wanted.items()
            if msgid not in catalog and not plugin.translations.lookup(locale, msgid)
        }
        used = messages.declared | messages.built_in | messages.keys
        unused = {
            each.id: each.string
            for each in catalog
            if isinstance(each.id, str) and isinstance(each.string, str)
            if each.id and each.string and each.id not in used and not each.context
        }
        if lacking:
            po.add(path, lacking, unused)
        click.echo(f"{shown(path)}: {len(lacking)} added, {len(unused)} not found in the code")
        for msgid in unused:
            click.echo(f"  not found: {_brief(msgid)}")


@translations.command()
def check() -> None:
    """Fail if a locale lacks a translation, and so would mix languages."""
    plugin = plugin_of(current_app())
    folder, messages = _folder(plugin), _messages(plugin)
    paths = catalog_files(folder)
    failed = False
    for locale in plugin.translations.locales:
        path = paths.get(locale, folder / f"{locale}.po")
        problems = list(_problems(plugin.translations, locale, path, messages))
        click.echo(f"{shown(path) if problems else locale}: {len(problems) or 'nothing'} to fix")
        for problem in problems:
            click.echo(f"  {problem}")
        failed |= bool(problems)
    if failed:
        raise click.ClickException("Run `mcp translations extract`, then translate what it lists.")


def _problems(known: Translations, locale: str, path: Path, messages: Messages) -> Iterator[str]:
    fuzzy = {each.id for each in read_catalog(path) if each.fuzzy} if path.exists() else set()
    for msgid, place in _needed(known, locale, messages).items():
        text = known.lookup(locale, msgid)
        if not (text and text.strip()):
            yield f"{'fuzzy' if msgid in fuzzy else 'missing'}: {_brief(msgid)} ({place})"
        elif msgid in messages.templates and _placeholders(text) != _placeholders(msgid):
            yield f"placeholders differ: {_brief(msgid)} ({place})"


def _needed(known: Translations, locale: str, messages: Messages) -> dict[str, str]:
    """What a locale must translate, to say all that the default locale says."""
    language = locale.partition("-")[0]
    needed = {} if language == known.default.partition("-")[0] else dict(messages.declared)
    needed |= {} if language == "en" else messages.built_in
    return needed | {k: v for k, v in messages.keys.items() if known.lookup(known.default, k)}


def _messages(plugin: MCPPlugin) -> Messages:
    return Messages(plugin.servers(current_app()).values(), _sources(plugin))


def _sources(plugin: MCPPlugin) -> list[Path]:
    """The packages that hold the classes and the locales. They need not be the one of `--app`."""
    packages = [folder for folder in _folder(plugin).resolve().parents if _is_package(folder)][-1:]
    if plugin.discover:
        packages.append(folder_of(plugin.discover.partition(".")[0]))
    if package := app_package():
        packages += [] if packages else [folder_of(package.partition(".")[0])]
    else:
        packages.append(Path(sys.modules[app_module()].__file__ or ""))
    return [path for path in dict.fromkeys(packages) if path.exists()]


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()


def _folder(plugin: MCPPlugin) -> Path:
    if plugin.locales is None:
        fix = 'Give MCPPlugin a folder for .po files: locales=Path(__file__).parent / "locales"'
        raise click.ClickException(fix)
    return Path(plugin.locales)


def _placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def _brief(text: str) -> str:
    return f'"{shorten(text, 70, placeholder="…")}"'
