import os
import stat
from pathlib import Path
from typing import Annotated

import pytest
from msgspec import Meta

from app_kit.settings import Settings, SettingsError, load_settings, new_secret, write_generated

SECRET = new_secret()


class ShopSettings(Settings, frozen=True, kw_only=True):
    currency: Annotated[str, Meta(pattern="^[A-Z]{3}$", description="Use a code like EUR.")] = "EUR"
    open: bool = False
    motto: str = ""
    sizes: list[int] | None = None


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        valid = {"SECRET_KEY": SECRET, "PUBLIC_URL": "https://Shop.example/"}
        for name, value in (valid | variables).items():
            monkeypatch.setenv(name, value)
        return load_settings(ShopSettings)

    return load


def test_the_defaults_are_sqlite_in_the_data_folder_and_no_redis(load, tmp_path):
    settings = load()
    assert settings.database_url == f"sqlite:///{tmp_path}/.data/moorage.sqlite3"
    assert (settings.redis_url, settings.public_url) == (None, "https://shop.example")


def test_text_becomes_the_type_of_its_field(load):
    settings = load(OPEN="true", PORT="9000", PREVIOUS_SECRET_KEYS="b, a,", LOG_LEVEL="DEBUG")
    assert (settings.open, settings.port, settings.log_level) == (True, 9000, "debug")
    assert settings.secret_keys == (SECRET, "b", "a")
    assert load(SIZES="1, 2").sizes == [1, 2]


def test_a_line_break_after_a_value_is_no_part_of_it(load):
    settings = load(SECRET_KEY=f"{SECRET}\n", PORT="9000\r", REDIS_URL="\r")
    assert (settings.secret_key, settings.port, settings.redis_url) == (SECRET, 9000, None)


def test_the_environment_wins_over_dotenv_which_wins_over_generated_values(load):
    write_generated(Path("kept"), {"MOTTO": "it's #1", "CURRENCY": "CHF", "PORT": "1"})
    Path(".env").write_text("DATA_DIR=kept\nCURRENCY=USD\nPORT=2\nMOTTO=")
    settings = load(PORT="3", CURRENCY="")
    assert (settings.motto, settings.currency, settings.port) == ("it's #1", "USD", 3)
    assert "DATA_DIR" not in os.environ


def test_generated_values_stay_private_and_accumulate(load):
    write_generated(Path(".data"), {"MOTTO": "one"})
    write_generated(Path(".data"), {"CURRENCY": "CHF"})
    assert (load().motto, load().currency) == ("one", "CHF")
    modes = [stat.S_IMODE(Path(p).stat().st_mode) for p in (".data", ".data/generated.env")]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffMOTTO=café au lait\r\n",
        "# a comment\rMOTTO=café au lait\r",
        'export MOTTO = "café au lait"  # why\n',
        "  MOTTO='café au lait'  \n\n",
    ],
)
def test_dotenv_reads_the_same_however_it_was_saved(load, saved):
    Path(".env").write_bytes(saved.encode())
    assert load().motto == "café au lait"


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("MOTTO=é".encode("utf-16"), ".env is not UTF-8"),
        ("MOTTO=é".encode("cp1252"), ".env is not UTF-8"),
        (b'PORT=1\n\nMOTTO="hunter2\n', ".env, line 3"),
        (b"MOTTO: hunter2\n", ".env, line 1"),
        (b"PORT=1\nhunter2\n", ".env, line 2"),
        ("PORT=1\nMOTTO=“hunter2”".encode(), "line 2: replace the curly quotes"),
        (b"database_url=postgresql://a:hunter2@db/x", "DATABASE_URL is written database_url"),
    ],
)
def test_a_broken_dotenv_is_refused_with_its_cause(load, saved, message):
    Path(".env").write_bytes(saved)
    with pytest.raises(SettingsError, match=message) as caught:
        load()
    assert "hunter2" not in str(caught.value)


def test_every_missing_setting_is_named_with_its_fix(load):
    with pytest.raises(SettingsError, match=r"SECRET_KEY is not set.*openssl.*\nPUBLIC_URL is not"):
        load(SECRET_KEY="", PUBLIC_URL="")


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("SECRET_KEY", "hunter2", "openssl rand"),
        ("SECRET_KEY", "please-change-me-before-going-to-production", "openssl rand"),
        ("SECRET_KEY", "x" * 64, "openssl rand"),
        ("PUBLIC_URL", "http://shop.example", "Use https://"),
        ("PUBLIC_URL", "https://me:hunter2@shop.example", "plain URL"),
        ("PUBLIC_URL", "shop.example", "plain URL"),
        ("DATABASE_URL", "mysql://me:hunter2@db/shop", "postgresql://"),
        ("DATABASE_URL", "sqlite:///:memory:", "sqlite:///file"),
        ("REDIS_URL", "cache:6379", "redis://"),
        ("REDIS_URL", "redis://:hunter2/x@cache", "redis://"),
        ("OPEN", "maybe", "true or false"),
        ("TRUSTED_PROXIES", "caddy", "addresses or networks"),
        ("PORT", "70000", "<= 65535"),
        ("LOG_FORMAT", "xml", "json or text"),
        ("CURRENCY", "euros", "like EUR"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix_and_never_its_value(load, name, value, fix):
    with pytest.raises(SettingsError, match=f"^{name} .*{fix}") as caught:
        load(**{name: value})
    assert value not in str(caught.value)


def test_plain_http_is_for_loopback_and_printing_settings_shows_no_secret(load):
    settings = load(PUBLIC_URL="http://localhost:8000", DATABASE_URL="postgres://a:hunter2@db/x")
    assert repr(settings) == "ShopSettings(public_url='http://localhost:8000', ...)"
