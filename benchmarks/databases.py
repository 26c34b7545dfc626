"""A throwaway database of each kind, and a token table as full as a busy server's."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from sqlalchemy import insert, text

from app_kit.database import Database
from mcp_oauth import Authority
from mcp_oauth.clients.client import Details
from mcp_oauth.config import DAY
from mcp_oauth.grants import Grant
from mcp_oauth.models import grants
from mcp_oauth.store import now
from tests.support.services import postgres_server

TOKEN_ROWS = 1_000_000
GRANTS = 10_000

# Hashes are spread over the whole index, as real ones are. PostgreSQL gets them in order, and
# SQLite a large cache, only so that filling is quick.
_SQLITE = "PRAGMA cache_size = -1000000", "randomblob(32)"
_POSTGRESQL = (
    "SET LOCAL session_replication_role = replica",
    "int4send(cast(n * 4294.0 - 2147483648 as int)) || substr(sha256(int4send(n)), 5)",
)
_FILL = """
    INSERT INTO oauth_tokens
        (access_hash, refresh_hash, grant_id, scope, issued_at, access_expires_at, expires_at)
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
    SELECT {hash}, {hash}, 'past' || (n / {each}), '', {now}, {now}, {until} FROM numbers
"""


@contextmanager
def both_databases() -> Iterator[dict[str, str]]:
    """Their URLs by name. Each waits for the disk at a commit."""
    with TemporaryDirectory() as folder, postgres_server(durable=True) as postgres:
        yield {"SQLite": f"sqlite:///{folder}/db.sqlite3", "PostgreSQL": postgres.create_database()}


async def fill_token_table(authority: Authority, database: Database) -> None:
    """With spent tokens that are not yet due to be purged."""
    client, _ = await authority.clients.add(Details(client_name="Past"))
    audience, until = authority.config.resources[0].url, now() + DAY
    rows = [
        Grant(f"past{n}", client.id, None, audience, (), until).columns() for n in range(GRANTS)
    ]
    setting, hashed = _SQLITE if database.is_sqlite else _POSTGRESQL
    sizes = {"last": TOKEN_ROWS - 1, "each": TOKEN_ROWS // GRANTS}
    async with database.write_engine.begin() as connection:
        await connection.execute(text(setting))
        await connection.execute(insert(grants), rows)
        await connection.execute(text(_FILL.format(hash=hashed, now=now(), until=until, **sizes)))
        if not database.is_sqlite:  # as autovacuum would, but not while we time
            await connection.execute(text("ANALYZE"))
            await connection.execute(
                text("ALTER TABLE oauth_tokens SET (autovacuum_enabled = off)")
            )
