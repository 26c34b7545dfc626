"""The `auth-server` command."""

from app_kit.commands import CommandLine
from auth_server.settings import AuthSettings

_GROUPS = {
    "users": "Manage the people who can sign in.",
    "clients": "Manage the apps that can ask for tokens.",
    "grants": "See and revoke what apps were allowed.",
    "keys": "See and rotate the keys that sign tokens.",
    "tokens": "Issue tokens for scripts, and purge expired ones.",
}


def add_commands(command_line: CommandLine) -> None:
    """Mount the operator's commands on a command line whose settings are `AuthSettings`."""
    for name, summary in _GROUPS.items():
        command_line.add_lazy(name, f"auth_server.commands.{name}:{name}", summary)


main = CommandLine(
    "An OAuth 2.1 authorization server for MCP.",
    settings=AuthSettings,
    app="auth_server.app:create_app",
    migrations=["mcp_oauth.migrations:migrations"],
)
add_commands(main)
