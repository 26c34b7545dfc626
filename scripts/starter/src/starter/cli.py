"""The `starter` command."""

from app_kit.commands import CommandLine
from starter.settings import AppSettings

main = CommandLine(
    "Run the app on its own, against any authorization server.",
    settings=AppSettings,
    app="starter.app:create_app",
    migrations=["starter.migrations:migrations"],
)
main.add_from_plugin("mcp", "List, call and generate tools, resources and prompts.")
