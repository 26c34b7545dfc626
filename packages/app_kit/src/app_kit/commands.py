"""The commands that every app has: `run`, `db upgrade` and `db revision`.

Apps name their parts as `"module:name"`, and this module imports its heavy ones inside functions,
so that a command loads only what it uses.
"""

import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from app_kit.settings import Settings, SettingsError, load_settings

if TYPE_CHECKING:
    from app_kit.database import Database

T = TypeVar("T")


class CommandLine(click.Group):
    """An app's command, to which it adds its own.

    `app` names a function that makes the app when called without arguments. `migrations` names each
    `Migrations` that its database needs; `db revision` writes to the last.
    """

    def __init__(
        self, help: str, *, settings: type[Settings], app: str, migrations: Sequence[str]
    ) -> None:
        super().__init__(help=help, context_settings={"help_option_names": ["-h", "--help"]})
        self.settings = settings
        self.app = app
        self.migrations = migrations
        self.add_command(run)
        self.add_command(db)

    def add_lazy(self, name: str, target: str, help: str) -> None:
        """Add the click command at `"module:name"`, imported only when it is used."""
        self.add_command(_Deferred(name, help, lambda: resolve_name(target)))

    def add_from_plugin(self, name: str, help: str) -> None:
        """Add a command that a package gives to Litestar's own command line.

        It runs without that command line, which loads whatever `.env` lies above the virtualenv.
        """

        def load() -> click.Command:
            from importlib.metadata import entry_points

            command: click.Command = entry_points(group="litestar.commands")[name].load()
            return command

        self.add_command(_Deferred(name, help, load))

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta[__name__] = self
        ctx.obj = self._load_app  # where Litestar's commands look for the app
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            raise click.ClickException(str(error)) from None

    async def upgrade(self, database: "Database") -> None:
        """Apply every migration of the app."""
        for name in self.migrations:
            await resolve_name(name).upgrade(database)

    async def check_migrated(self, database: "Database") -> None:
        """Stop with the fix if the database lacks a migration."""
        for name in self.migrations:
            if await resolve_name(name).is_behind(database):
                program = click.get_current_context().find_root().info_name
                raise SettingsError(f"The database needs migrating. Run `{program} db upgrade`.")

    def _load_app(self) -> SimpleNamespace:
        from logging.config import dictConfig

        from app_kit.logs import log_config

        settings = load_settings(self.settings)
        log_format = "text" if sys.stderr.isatty() else settings.log_format
        dictConfig(log_config(log_format, settings.log_level))
        return SimpleNamespace(app=resolve_name(self.app)(), app_path=self.app, cwd=Path.cwd())


class _Deferred(click.Command):
    def __init__(self, name: str, help: str, load: Callable[[], click.Command]) -> None:
        super().__init__(name, help=help)
        self._load = load

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        return self._load().make_context(*args, **kwargs)


def current() -> CommandLine:
    """The command line that is running."""
    command_line: CommandLine = click.get_current_context().meta[__name__]
    return command_line


def with_database(settings: Settings, work: Callable[["Database"], Awaitable[T]]) -> T:
    """Run `work` on the app's database, with a plain message if that cannot be reached."""
    import asyncio
    import sqlite3

    from sqlalchemy.exc import DBAPIError

    from app_kit.database import Database

    async def connect_and_work() -> T:
        database = Database(settings.database_url)
        async with database.lifespan():
            try:
                await (await database.engine.connect()).close()
            except (OSError, ValueError, DBAPIError, sqlite3.Error) as error:
                # A malformed URL's error can quote a piece of the password.
                cause = getattr(error, "orig", error)
                reason = "the URL is malformed" if isinstance(cause, ValueError) else cause
                raise SettingsError(
                    f"Cannot open the database: {str(reason) or 'no answer'}. Check DATABASE_URL."
                ) from None
            return await work(database)

    return asyncio.run(connect_and_work())


def override(**settings: object) -> None:
    """Let options win over the settings of those names, in the workers too."""
    os.environ.update({name.upper(): str(value) for name, value in settings.items() if value})


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), help="Overrides PORT (8000).")
@click.option("--workers", type=click.IntRange(1), help="Overrides WORKERS (1).")
def run(host: str, port: int | None, workers: int | None) -> None:
    """Serve in production."""
    from app_kit.serving import check_can_serve, serve

    override(port=port, workers=workers)
    settings = load_settings(current().settings)
    check_can_serve(settings, host)
    with_database(settings, current().check_migrated)
    serve(current().app, settings, host=host)


@click.group()
def db() -> None:
    """Migrate the database."""


@db.command()
def upgrade() -> None:
    """Apply the migrations that the database lacks."""
    with_database(load_settings(current().settings), current().upgrade)
    click.echo("The database is up to date.")


@db.command()
@click.argument("message")
def revision(message: str) -> None:
    """Write a migration for what has changed in the models."""
    import asyncio

    path = asyncio.run(resolve_name(current().migrations[-1]).write_revision(message))
    if path is None:
        click.echo("The migrations already match the models.")
    else:
        click.echo(f"Wrote {path}\nRead it first: a rename is written as a drop, which loses data.")
