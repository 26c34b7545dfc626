"""The authorization server's settings, when the app that it protects is in the same process."""

from auth_server.settings import AuthSettings
from bookings.scopes import DEFAULT_SCOPES, SCOPES
from mcp_oauth import ProtectedResource


class StandaloneSettings(AuthSettings, frozen=True, kw_only=True):
    """The app is always a resource, and `OAUTH_RESOURCES` adds others."""

    oauth_resources: str | None = "[]"

    def protected_resources(self) -> list[ProtectedResource]:
        app = ProtectedResource(
            url=f"{self.public_url}/mcp",
            name="Bookings",
            scopes=SCOPES,
            default_scopes=DEFAULT_SCOPES,
        )
        return [app, *super().protected_resources()]
