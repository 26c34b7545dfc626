"""How this package talks to the database: single reads, and short transactions that only write.

Nothing slow (a fetch, a password hash, an app's own look-up) runs while a connection is held, and
whatever may happen only once is claimed by a conditional write.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

from asyncpg import InterfaceError, PostgresError  # type: ignore[import-untyped]
from sqlalchemy import Executable, Row, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection

from app_kit.database import Database

Record = Row[*tuple[Any, ...]]

# SQLAlchemy does not wrap what asyncpg raises while it connects.
STORAGE_ERRORS = (SQLAlchemyError, PostgresError, InterfaceError, OSError)

# At DEBUG, aiosqlite logs every parameter: a password's hash, or a password typed as a name.
logging.getLogger("aiosqlite").setLevel(logging.WARNING)


def now() -> int:
    """The time, as the tables and the tokens hold it."""
    return int(time.time())


class Store:
    """A `Database`, used through SQLAlchemy Core."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reader = database.engine
        if not database.is_sqlite:  # a lone SELECT needs no round trips for BEGIN and ROLLBACK
            self._reader = database.engine.execution_options(isolation_level="AUTOCOMMIT")

    async def rows(self, query: Executable, **parameters: object) -> Sequence[Record]:
        """Every row of a query."""
        async with self._reader.connect() as connection:
            return (await connection.execute(query, parameters)).all()

    async def row(self, query: Executable, **parameters: object) -> Record | None:
        """The first row of a query."""
        rows = await self.rows(query, **parameters)
        return rows[0] if rows else None

    def transaction(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """Commits as the block ends, or rolls back if it raises."""
        return self._database.write_engine.begin()

    async def write(self, *statements: Executable) -> int:
        """Run statements in one transaction, and count the rows that the first changed."""
        async with self.transaction() as connection:
            results = [await connection.execute(statement) for statement in statements]
        return results[0].rowcount

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that can be given an ON CONFLICT clause."""
        return sqlite.insert(table) if self._database.is_sqlite else postgresql.insert(table)
