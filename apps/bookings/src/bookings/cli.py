"""The `bookings` command."""

from app_kit.commands import CommandLine
from bookings.settings import AppSettings

main = CommandLine(
    "Run the app on its own, against any authorization server.",
    settings=AppSettings,
    app="bookings.app:create_app",
    migrations=["bookings.migrations:migrations"],
)
main.add_lazy("demo", "bookings.demo:demo", "Load the demo data into an empty database.")
main.add_from_plugin("mcp", "List, call and generate tools, resources and prompts.")
