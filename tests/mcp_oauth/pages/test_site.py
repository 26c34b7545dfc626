import re
from pathlib import Path

import pytest

import mcp_oauth.pages
from app_kit.locales import read_catalog

PAGES = Path(mcp_oauth.pages.__file__).parent
THEME = """{% extends "default/base.html" %}
{% block style %}:root { --accent: purple }{% endblock %}
{% block brand %}Café Acme{% endblock %}
"""


def test_french_has_every_text_and_no_other():
    sources = "".join(path.read_text("utf-8") for path in PAGES.glob("templates/*.html"))
    french = {each.id: each.string for each in read_catalog(PAGES / "locales/fr.po") if each.id}
    assert french.keys() == set(re.findall(r'_\("(.*?)"[,)]', sources))
    for english, text in french.items():
        assert text and re.findall(r"%\(\w+\)s", text) == re.findall(r"%\(\w+\)s", english)


async def test_pages_and_scopes_are_in_the_browsers_language(server, app):
    for header, locale, words in [
        ("fr-CA,fr;q=0.9,en;q=0.8", "fr", ["Autoriser", "Consulter vos commandes"]),
        ("de", "en", ["Allow", "See your orders"]),
    ]:
        server.browser.headers["accept-language"] = header
        page = await app.ask()
        assert f'<html lang="{locale}">' in page.text
        assert all(each in page.text for each in words)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
async def test_a_theme_overrides_one_template_and_adds_a_language(
    start, tmp_path, encoding, newline
):
    (tmp_path / "base.html").write_text(THEME, encoding, newline=newline)
    (tmp_path / "de.po").write_text('msgid "Sign in"\nmsgstr "Anmelden"\n', encoding)
    server = await start(templates=tmp_path, locales=tmp_path)
    page = (await server.http.get("/oauth/login", headers={"accept-language": "de"})).text
    assert page.startswith("<!doctype html>")
    assert all(each in page for each in ("Café Acme", "purple", "<h1>Anmelden</h1>"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
async def test_a_theme_in_another_encoding_stops_start_up_by_name(start, tmp_path, encoding):
    (tmp_path / "base.html").write_text(THEME, encoding)
    with pytest.raises(ValueError, match=r"base\.html is not UTF-8"):
        await start(templates=tmp_path)
