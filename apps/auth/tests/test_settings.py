import json

import pytest

from app_kit.settings import SettingsError, load_settings
from auth_server.settings import AuthSettings
from mcp_oauth import OAuthConfig


def test_every_plain_option_has_a_setting():
    settings = {name.removeprefix("oauth_") for name in AuthSettings.__struct_fields__}
    missing = set(OAuthConfig.__struct_fields__) - settings
    assert missing == {"issuer", "secret_keys", "resource_servers", "users"}


def test_settings_override_the_defaults_even_with_zero_or_false(variables):
    provider = {"id": "corp", "name": "Corp", "issuer": "https://id.example", "client_id": "c"}
    variables |= {
        "AUTH_ISSUER": "https://Auth.example/",
        "OAUTH_REGISTRATION": "false",
        "OAUTH_REFRESH_GRACE": "0",
        "OAUTH_REDIRECT_SCHEMES": "cursor, zed",
        "OAUTH_PROVIDERS": json.dumps([provider | {"admit": [{"email": "@corp.example"}]}]),
    }
    config = load_settings(AuthSettings).oauth_config()
    assert config.issuer == "https://auth.example"
    assert (config.registration, config.metadata_documents, config.refresh_grace) == (
        False,
        True,
        0,
    )
    assert config.redirect_schemes == ("cursor", "zed")
    assert config.providers[0].admit[0].email == "@corp.example"
    assert config.resource_servers[0].client_id == "resource-server"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OAUTH_RESOURCES", ""),
        ("OAUTH_RESOURCES", "https://shop.example/mcp"),
        ("OAUTH_RESOURCES", "[]"),
        ("OAUTH_RESOURCES", '[{"url": "shop", "name": "Shop"}]'),
        ("OAUTH_RESOURCES", '[{"url": "https://shop.example", "name": "Shop", "scope": {}}]'),
        ("OAUTH_PROVIDERS", '[{"id": "corp"}]'),
        ("OAUTH_PASSWORD_LOGIN", "false"),
        ("OAUTH_ACCESS_TOKEN_LIFETIME", "100000"),
        ("OAUTH_CODE_LIFETIME", "soon"),
        ("OAUTH_FETCH_RATE", "often"),
        ("OAUTH_TEMPLATES", "no such folder"),
        ("AUTH_ISSUER", "http://auth.example"),
        ("PREVIOUS_SECRET_KEYS", "short"),
        ("INTROSPECTION_CLIENT_SECRET", "short"),
    ],
)
def test_a_wrong_setting_is_named(variables, name, value):
    variables[name] = value
    with pytest.raises(SettingsError, match=name):
        load_settings(AuthSettings)
