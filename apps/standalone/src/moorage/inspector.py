"""`moorage inspect`: the official MCP Inspector, pointed at the running server."""

import os
import shutil
import socket

import click

from app_kit.settings import Settings, load_settings

INSPECTOR = "@modelcontextprotocol/inspector@2.12.0"


@click.command()
def inspect() -> None:
    """Open the official MCP Inspector on the running `moorage dev`. Needs Node 22 or later."""
    settings = load_settings(Settings)
    try:
        socket.create_connection(("127.0.0.1", settings.port)).close()
    except OSError:
        raise click.ClickException("Start `make dev` in another terminal first.") from None
    if not (npx := shutil.which("npx")):
        raise click.ClickException("The Inspector needs Node 22 or later, and npx was not found.")
    server = ["--transport", "http", "--server-url", f"{settings.public_url}/mcp"]
    os.execv(npx, [npx, "--yes", INSPECTOR, "--web", *server, "--protocol-era", "auto"])
