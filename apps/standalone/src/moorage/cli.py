"""The `moorage` command."""

from app_kit.commands import CommandLine
from auth_server.cli import add_commands
from moorage.settings import StandaloneSettings

main = CommandLine(
    "The app and its authorization server in one process. Start with `moorage dev`.",
    settings=StandaloneSettings,
    app="moorage.app:create_app",
    migrations=["mcp_oauth.migrations:migrations", "bookings.migrations:migrations"],
)
main.add_lazy("dev", "moorage.dev:dev", "Set up secrets and demo data, then serve with reload.")
main.add_lazy("inspect", "moorage.inspector:inspect", "Open the official MCP Inspector.")
main.add_from_plugin("mcp", "List, call and generate tools, resources and prompts.")
add_commands(main)
