import pytest
from hypothesis import given
from hypothesis import strategies as st

from app_kit.locales import TranslationError, Translations

FRENCH = """\
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\\n"

msgid "Room"
msgstr ""
"Salle de "
"réunion"

msgid "Email"
msgstr "E-mail"

#, fuzzy
msgid "Floor"
msgstr "Plancher"

msgid "Desk"
msgstr ""
"""


def folder(path, **catalogs):
    path.mkdir(exist_ok=True)
    for locale, text in catalogs.items():
        (path / f"{locale}.po").write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.fixture(scope="module")
def translations(tmp_path_factory):
    canadian = 'msgid "Email"\nmsgstr "Courriel"'
    return Translations(folder(tmp_path_factory.mktemp("po"), fr=FRENCH, fr_CA=canadian, pt_BR=""))


def test_a_missing_fuzzy_or_empty_entry_is_no_translation(translations):
    assert translations.locales == ("en", "fr", "fr-CA", "pt-BR")
    assert translations.gettext("fr", "Room") == "Salle de réunion"
    for msgid in ("Floor", "Desk", "Door", ""):
        assert translations.gettext("fr", msgid) == msgid
        assert translations.lookup("fr", msgid) is None


def test_a_region_adds_to_its_language(translations):
    assert translations.gettext("fr-CA", "Email") == "Courriel"
    assert translations.gettext("fr-CA", "Room") == "Salle de réunion"


def test_a_later_directory_wins_entry_by_entry(tmp_path):
    mine = folder(tmp_path / "mine", fr='msgid "Room"\nmsgstr "Pièce"')
    translations = Translations(folder(tmp_path / "theirs", fr=FRENCH), mine)
    assert [translations.gettext("fr", text) for text in ("Room", "Email")] == ["Pièce", "E-mail"]


def test_built_in_messages_lie_beneath_the_others_and_add_no_locale(tmp_path):
    library = folder(tmp_path / "library", fr=FRENCH, de='msgid "Room"\nmsgstr "Raum"')
    mine = folder(tmp_path / "mine", fr_CA='msgid "Email"\nmsgstr "Courriel"')
    translations = Translations(mine, built_in=library)
    assert translations.locales == ("en", "fr-CA")
    assert translations.negotiate("de") == "en"
    texts = [translations.gettext("fr-CA", text) for text in ("Room", "Email")]
    assert texts == ["Salle de réunion", "Courriel"]
    assert Translations(default="de", built_in=library).gettext("de", "Room") == "Raum"


@pytest.mark.parametrize(
    ("names", "fix"),
    [
        (["messages.po"], "messages.po: name it for its locale"),
        (["fr.po", "fr (1).po"], r"\(1\).po: name it for its locale"),
        (["pt-BR.po", "pt_br.po"], "pt-BR.po has the same locale"),
        (["fr/LC_MESSAGES/messages.po"], r"messages.po: move it to .*/fr\.po"),
    ],
)
def test_a_file_that_would_never_be_served_is_refused(tmp_path, names, fix):
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(TranslationError, match=fix):
        Translations(tmp_path)


@pytest.mark.parametrize(
    ("header", "locale"),
    [
        ("fr-CA,fr;q=0.9,en;q=0.8", "fr-CA"),
        ("FR-be, en;q=0.5", "fr"),
        ("en;q=0.2, fr ; Q=0.8", "fr"),
        ("de, pt-PT;q=0.5", "pt-BR"),
        ("en-GB, fr", "en"),
        ("fr;q=0, de", "en"),
        ("en;q=0, *", "fr"),
        ("fr;q=high,,;", "en"),
        (None, "en"),
    ],
)
def test_the_locale_is_negotiated(translations, header, locale):
    assert translations.negotiate(header) == locale


@given(st.text("frenCA-_*;q=.,01 é\0"))
def test_any_header_gives_a_known_locale(translations, header):
    assert translations.negotiate(header) in translations.locales


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    saved = folder(tmp_path, fr="\ufeff" + FRENCH.replace("\n", "\r\n"))
    assert Translations(saved).gettext("fr", "Room") == "Salle de réunion"


@pytest.mark.parametrize(
    ("saved", "line"),
    [
        (FRENCH.replace('"E-mail"', '"E-mail'), 10),
        (FRENCH.replace('"E-mail"', "“E-mail”"), 10),
        (FRENCH.replace('msgstr "E-mail"', ""), 9),
        (FRENCH.replace('msgid "Email"', 'msgit "Email"'), 9),
        (FRENCH.encode("cp1252"), 7),
        (FRENCH + '\nmsgid "Desk"\nmsgstr "Bureau"\n', 19),
    ],
    ids=["open quote", "curly quotes", "no msgstr", "misspelling", "not UTF-8", "twice"],
)
def test_a_broken_file_is_refused_with_its_name_and_line(tmp_path, saved, line):
    with pytest.raises(TranslationError, match=rf"fr\.po, line {line}: "):
        Translations(folder(tmp_path, fr=saved))
