"""The app's settings. The field `auth_issuer` is read from `AUTH_ISSUER`."""

from typing import Annotated

from msgspec import Meta

from app_kit.settings import Settings, checked_url


class AppSettings(Settings, frozen=True, kw_only=True):
    """With `auth_client_secret` a token is checked by asking its issuer, and otherwise as a JWT."""

    auth_issuer: str | None = None
    auth_internal_url: Annotated[
        Annotated[str, Meta(pattern=r"^https?://\S+$")] | None,
        Meta(
            description="Set it to where this server reaches the issuer, such as http://auth:8000."
        ),
    ] = None
    auth_client_id: str = "resource-server"
    auth_client_secret: str | None = None
    auth_audiences: tuple[str, ...] = ()
    auth_token_types: tuple[str, ...] = ("at+jwt",)

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_url("AUTH_ISSUER", self.issuer)

    @property
    def issuer(self) -> str:
        """As it was spelled, since tokens must spell it the same."""
        return self.auth_issuer or self.public_url
