"""`moorage dev`: from an empty folder to a server that a client can sign in to."""

import secrets
import socket
import threading
import time
from functools import partial
from importlib.resources import files
from pathlib import Path

import click

from app_kit.commands import current, override, with_database
from app_kit.database import Database
from app_kit.serving import check_can_serve, serve
from app_kit.settings import (
    data_dir,
    environment,
    explicit_environment,
    load_settings,
    new_secret,
    write_generated,
)
from bookings.demo import load_demo
from mcp_oauth import Authority
from moorage.settings import StandaloneSettings

HOST = "127.0.0.1"
USER = "demo"
WATCHED = ["app_kit", "auth_server", "bookings", "mcp_core", "mcp_oauth", "moorage"]


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="Overrides PORT (8000).")
def dev(port: int | None) -> None:
    """Set up secrets, the database and demo data, then serve on loopback with reload."""
    settings = _settings(port)
    login = with_database(settings, partial(_prepare, settings))
    threading.Thread(target=_greet, args=(settings, login), daemon=True).start()
    serve(current().app, settings, host=HOST, reload=[Path(str(files(name))) for name in WATCHED])


def _settings(port: int | None) -> StandaloneSettings:
    known, chosen = environment(), explicit_environment()
    if "SECRET_KEY" not in known:
        write_generated(data_dir(), {"SECRET_KEY": new_secret()})
    number = str(port or chosen.get("PORT", 8000))
    address = {"PORT": number, "PUBLIC_URL": chosen.get("PUBLIC_URL", f"http://{HOST}:{number}")}
    override(**address, workers=1, log_format=chosen.get("LOG_FORMAT", "text"))
    settings = load_settings(StandaloneSettings)
    check_can_serve(settings, HOST)
    write_generated(settings.data_dir, address)  # so that `tokens issue` names this server
    return settings


async def _prepare(settings: StandaloneSettings, database: Database) -> str:
    """Migrate, and say how to sign in. A database that began with real users gets no demo."""
    await current().upgrade(database)
    users = Authority(settings.oauth_config(), database).users
    password = environment().get("DEMO_PASSWORD") or secrets.token_hex(10)
    if not await users.all():
        write_generated(settings.data_dir, {"DEMO_PASSWORD": password})
        await users.add(USER, password)
    if not await users.authenticate(USER, password):
        return "with your own user (moorage users add NAME)"
    await load_demo(database)
    return f"{USER} / {password}"


def _greet(settings: StandaloneSettings, login: str) -> None:
    """Print the way in, once it works."""
    while True:
        try:
            socket.create_connection((HOST, settings.port)).close()
            break
        except OSError:
            time.sleep(0.05)
    url = settings.public_url
    click.echo(
        f"\n  MCP URL   {url}/mcp"
        f"\n  Sign in   {login}"
        f"\n  Connect   claude mcp add --transport http bookings {url}/mcp"
        f"\n  More      {url}/\n"
    )
