"""The authorization server's settings."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from app_kit.settings import Settings, SettingsError, check_secret, checked_url
from mcp_oauth import OAuthConfig, OpenIDProvider, ProtectedResource, ResourceServer

T = TypeVar("T")
Positive = Annotated[int, Meta(ge=1)]

_RESOURCES = (
    '[{"url": "https://example.com/mcp", "name": "Shop", "scopes": {"read": "See orders"}}]'
)


class AuthSettings(Settings, frozen=True, kw_only=True):
    """Each `oauth_<name>` that is set overrides the field `<name>` of `OAuthConfig`."""

    auth_issuer: str | None = None  # by default, the public URL
    introspection_client_id: str = "resource-server"
    introspection_client_secret: str | None = None

    oauth_resources: str | None = None  # a JSON list of `ProtectedResource`
    oauth_providers: str = "[]"  # a JSON list of `OpenIDProvider`
    oauth_password_login: bool | None = None
    oauth_name: str | None = None
    oauth_templates: Path | None = None
    oauth_locales: Path | None = None

    oauth_registration: bool | None = None
    oauth_metadata_documents: bool | None = None
    oauth_operator_clients: bool | None = None
    oauth_redirect_schemes: tuple[str, ...] = ()

    oauth_code_lifetime: Positive | None = None
    oauth_access_token_lifetime: Positive | None = None
    oauth_refresh_token_lifetime: Positive | None = None
    oauth_refresh_grace: Annotated[int, Meta(ge=0)] | None = None
    oauth_grant_lifetime: Positive | None = None
    oauth_session_lifetime: Positive | None = None
    oauth_unused_client_lifetime: Positive | None = None

    oauth_max_form_size: Positive | None = None
    oauth_max_metadata_size: Positive | None = None
    oauth_registration_rate: str | None = None
    oauth_fetch_rate: str | None = None
    oauth_login_rate_per_address: str | None = None
    oauth_login_rate_per_account: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.introspection_client_secret:
            check_secret("INTROSPECTION_CLIENT_SECRET", self.introspection_client_secret)
        self.oauth_config()  # so that a mistake stops every command, and before any worker starts

    def protected_resources(self) -> list[ProtectedResource]:
        """What this server issues tokens for. An app that knows its own overrides this."""
        if self.oauth_resources is None:
            raise SettingsError(f"OAUTH_RESOURCES is not set. Write it like {_RESOURCES}")
        return _from_json("OAUTH_RESOURCES", self.oauth_resources, list[ProtectedResource])

    def oauth_config(self) -> OAuthConfig:
        """The configuration that the server and the commands share."""
        options = {
            name.removeprefix("oauth_"): value
            for name, value in msgspec.structs.asdict(self).items()
            if name.startswith("oauth_") and value not in (None, ())
        }
        secret = self.introspection_client_secret
        server = secret and ResourceServer(client_id=self.introspection_client_id, secret=secret)
        options |= {
            "issuer": checked_url("AUTH_ISSUER", self.auth_issuer or self.public_url),
            "secret_keys": self.secret_keys,
            "resources": self.protected_resources(),
            "resource_servers": [server] if server else [],
            "providers": _from_json("OAUTH_PROVIDERS", self.oauth_providers, list[OpenIDProvider]),
        }
        try:
            return OAuthConfig(**options)
        except ValueError as error:
            message = str(error).replace("`secret_keys`", "PREVIOUS_SECRET_KEYS")
            for name in OAuthConfig.__struct_fields__:
                message = message.replace(f"`{name}`", f"OAUTH_{name.upper()}")
            raise SettingsError(f"{message}.") from None


def _from_json(name: str, text: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise SettingsError(f"{name} is wrong. {error}.") from None
