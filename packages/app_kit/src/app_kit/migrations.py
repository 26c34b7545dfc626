"""Alembic migrations that ship inside a package, as one folder of revisions."""

import asyncio
import re
import tempfile
import threading
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import click
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.autogenerate.api import AutogenContext
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, False_, MetaData, True_, event, text

from app_kit.database import Database, UTCDateTime

T = TypeVar("T")

_ADVISORY_LOCK = 0x6D6F6F72  # any number that every process agrees on
_alembic = threading.Lock()  # Alembic keeps the running migration in module globals


class MigrationError(click.ClickException):
    """A migration was refused, and the database is as it was. A command prints it plainly."""


@dataclass(frozen=True)
class Migrations:
    """The revisions in `directory`, which build the tables of `metadata`.

    Packages that share a database each name their own `version_table`.
    """

    directory: Path
    metadata: MetaData
    version_table: str

    async def upgrade(self, database: Database) -> None:
        """Apply what is missing, all or nothing. Any number of processes may do this at once."""
        await _exclusively(database.url, self._upgrade)

    async def is_behind(self, database: Database) -> bool:
        """Whether `upgrade` has work to do."""
        async with database.engine.connect() as connection:
            return await connection.run_sync(self._is_behind)

    async def differences(self, database: Database) -> list[Any]:
        """Upgrade a database that holds nothing else, and list where it departs from the models."""

        def compare(connection: Connection) -> list[Any]:
            self._upgrade(connection)
            return list(compare_metadata(self._context(connection), self.metadata))

        return await _exclusively(database.url, compare)

    async def write_revision(self, message: str) -> Path | None:
        """Write the revision that the models call for, if any. It opens no real database."""

        def write(connection: Connection) -> Path | None:
            self._upgrade(connection)
            if not compare_metadata(self._context(connection), self.metadata):
                return None
            # Not their count: old revisions may have been squashed.
            numbers = [int(each) for each in self._revisions() if re.fullmatch(r"\d{4}", each)]
            number = f"{max(numbers, default=0) + 1:04}"
            command.revision(self._config(connection), message, autogenerate=True, rev_id=number)
            return next(self.directory.glob(f"{number}_*.py"))

        self.directory.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            return await _exclusively(f"sqlite:///{scratch}/scratch.sqlite3", write)

    def _upgrade(self, connection: Connection) -> None:
        if not self._is_behind(connection):
            return
        command.upgrade(self._config(connection), "head")
        if connection.dialect.name == "sqlite" and (
            orphan := connection.execute(text("PRAGMA foreign_key_check")).first()
        ):
            raise MigrationError(f"The migration would break a foreign key of {orphan.table}.")

    def _is_behind(self, connection: Connection) -> bool:
        # A revision that we do not know is a later release's, as in a rolling deploy or a rollback.
        current = self._context(connection).get_current_revision()
        return current in [*self._revisions(), None][1:]

    def _revisions(self) -> list[str]:
        """Newest first."""
        scripts = ScriptDirectory.from_config(self._config())
        if len(heads := scripts.get_heads()) > 1:
            raise MigrationError(
                f"Two migrations in {self.directory} follow the same one, as after a merge: "
                f"{', '.join(sorted(heads))}. Renumber one, with the other as its down_revision."
            )
        return [script.revision for script in scripts.walk_revisions()]

    def _context(self, connection: Connection) -> MigrationContext:
        return MigrationContext.configure(connection, opts={"version_table": self.version_table})

    def _config(self, connection: Connection | None = None) -> Config:
        config = Config(
            cmd_opts=Namespace(quiet=True),
            attributes={
                "connection": connection,
                "target_metadata": self.metadata,
                "version_table": self.version_table,
                "render_as_batch": True,  # SQLite alters a table by copying it
                "render_item": _render,
            },
        )
        for option, value in {
            "script_location": Path(__file__).with_name("alembic_env"),
            "version_locations": self.directory,
            "path_separator": "newline",
        }.items():
            config.set_main_option(option, str(value).replace("%", "%%"))
        return config


def _render(kind: str, item: object, context: AutogenContext) -> str | Literal[False]:
    """What Alembic would write in a form that fails to run. False leaves the item to it."""
    if isinstance(item, UTCDateTime):
        return "sa.DateTime(timezone=True)"
    if kind == "type" and not (module := type(item).__module__).startswith("sqlalchemy."):
        context.imports.add(f"import {module}")
    if kind == "server_default" and isinstance(value := getattr(item, "arg", None), True_ | False_):
        return f"sa.{value}()"  # SQLite's 0 and 1 are no booleans to PostgreSQL
    return False


async def _exclusively(url: str, work: Callable[[Connection], T]) -> T:
    """Run `work` in one transaction, while no other migration runs here or on that database."""

    async def transact() -> T:
        database = Database(url)
        if database.is_sqlite:
            # Copying a table drops the old one, which would cascade to the rows that refer to it.
            event.listen(
                database.write_engine.sync_engine,
                "connect",
                lambda connection, _: connection.execute("PRAGMA foreign_keys = OFF"),
            )
        async with database.lifespan(), database.write_engine.begin() as connection:
            if not database.is_sqlite:
                await connection.execute(text(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"))
            return await connection.run_sync(work)

    def run() -> T:
        with _alembic:
            return asyncio.run(transact())

    return await asyncio.to_thread(run)
