import json
import re

import pytest

from app_kit.locales import read_catalog

APP = '''
    from pathlib import Path
    from litestar import Litestar
    from mcp_core import MCPPlugin, Tool

    class EchoTool(Tool):
        """Repeat a "message".

        Twice, if asked.

        Args:
            day: A day to remember.
        """

        def call(self, day: "date", bare: int) -> str:
            return f"{self.ctx.gettext('Hello {name}')}"

    from datetime import date
    plugin = MCPPlugin(
        name="shop",
        auth=None,
        instructions="Be kind.",
        primitives=[EchoTool],
        locales=Path(__file__).parent / "locales",
    )
    app = Litestar(plugins=[plugin], logging_config=None)
'''
TEXTS = {
    "Be kind.",
    'Repeat a "message".\n\nTwice, if asked.',
    "A day to remember.",
    "Hello {name}",
}


@pytest.fixture
def shop(project):
    project.write({"app.py": APP})
    return project


def po(project, locale="fr"):
    return project.folder / "locales" / f"{locale}.po"


def entries(path):
    return {message.id: message for message in read_catalog(path) if message.id}


def translated(project, locale="fr"):
    project.mcp("translations", "extract", "--locale", locale)
    path = po(project, locale)
    header, _, body = path.read_text().partition("\n\n")
    body = body.replace('msgstr ""', 'msgstr "Traduit"')
    path.write_text(f"{header}\n\n" + re.sub(r'({name}"\nmsgstr "Traduit)', r"\1 {name}", body))
    return path


def test_extract_finds_definitions_instructions_and_gettext_calls(shop):
    assert shop.mcp("translations", "extract", "--locale", "fr").exit_code == 0
    assert entries(po(shop)).keys() == TEXTS


def test_a_language_that_the_built_in_texts_lack_gets_them_too(shop):
    shop.write({"app.py": APP.replace("def call", "toolbox = 'words'\n        def call")})
    shop.mcp("translations", "extract", "--locale", "de", "--locale", "fr")
    assert {"Search for tools", "Confirm"} < entries(po(shop, "de")).keys() - entries(po(shop))


def test_check_fails_until_everything_is_translated(shop):
    shop.mcp("translations", "extract", "--locale", "fr")
    result = shop.mcp("translations", "check")
    assert (result.exit_code, result.stdout.count("missing: ")) == (1, len(TEXTS))
    translated(shop)
    assert shop.mcp("translations", "check").exit_code == 0


def test_an_edited_file_takes_effect_with_no_compile_step(shop):
    translated(shop)
    [row] = json.loads(shop.mcp("list", "--json", "--locale", "fr-CA,fr;q=0.9").stdout)
    assert row["definition"]["description"] == "Traduit"
    assert row["definition"]["inputSchema"]["properties"]["day"]["description"].startswith(
        "Traduit"
    )


def test_check_fails_on_a_placeholder_that_was_translated(shop):
    path = translated(shop)
    path.write_text(path.read_text().replace("Traduit {name}", "Traduit {nom}"))
    assert "placeholders differ" in shop.mcp("translations", "check").stdout


def test_a_key_that_the_default_locale_fills_is_needed_in_the_others(shop):
    translated(shop)
    shop.write({"locales/en.po": 'msgid "tools.echo.title"\nmsgstr "Echo"\n'})
    assert 'missing: "tools.echo.title"' in shop.mcp("translations", "check").stdout
    shop.mcp("translations", "extract")
    assert entries(po(shop)).keys() == TEXTS | {"tools.echo.title"}
    shop.mcp("translations", "extract", "--keys")
    assert entries(po(shop, "en")).keys() == {"tools.echo.title", "tools.echo.arguments.bare"}


def test_a_region_needs_only_what_differs_from_its_language(shop):
    translated(shop)
    shop.mcp("translations", "extract", "--locale", "fr_CA", "--locale", "en-GB")
    assert entries(po(shop, "fr_CA")) == entries(po(shop, "en-GB")) == {}
    assert shop.mcp("translations", "check").exit_code == 0


@pytest.mark.parametrize(
    "save",
    [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n")],
    ids=["plain", "no last newline", "BOM and CRLF"],
)
def test_extract_keeps_every_byte_of_the_translators_work(shop, save):
    work = (
        '# Notre fichier\nmsgid ""\nmsgstr "X-Generator: Poedit\\n"\n\n'
        '# À revoir\nmsgid "Be kind."\nmsgstr "Sois "\n"gentil."\n\n'
        'msgid "Chosen as the app runs"\nmsgstr "Choisi"\n'
    )
    shop.write({"locales/fr.po": ""})
    po(shop).write_bytes(before := save(work).encode())
    assert 'not found: "Chosen as the app runs"' in shop.mcp("translations", "extract").stdout
    after = po(shop).read_bytes()
    assert after.startswith(before)
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    assert entries(po(shop)).keys() == TEXTS | {"Chosen as the app runs"}
    shop.mcp("translations", "extract")
    assert po(shop).read_bytes() == after


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_old_translations_are_revived_or_offered_as_fuzzy(shop, newline):
    old = (
        'msgid "A day to recall."\nmsgstr "Un jour"\n\n'
        '#~ msgid ""\n#~ "Be "\n#~ "kind."\n#~ msgstr ""\n#~ "Sois gentil."\n\n'
        '#~ msgid "Gone"\n#~ msgstr "Parti"\n'
    )
    shop.write({"locales/fr.po": ""})
    po(shop).write_text(old, newline=newline)
    shop.mcp("translations", "extract")
    found = entries(po(shop))
    assert (found["Be kind."].string, "Gone" in found) == ("Sois gentil.", False)
    assert found["A day to remember."].string == "Un jour"
    assert 'fuzzy: "A day to remember."' in shop.mcp("translations", "check").stdout


def test_a_file_that_cannot_be_read_is_named_and_left_alone(shop):
    shop.write({"locales/fr.po": ""})
    po(shop).write_bytes(saved := 'msgid "a"\nmsgstr "é"\n'.encode("cp1252"))
    assert "fr.po, line 2: not UTF-8" in shop.mcp("translations", "extract").stderr
    assert po(shop).read_bytes() == saved
