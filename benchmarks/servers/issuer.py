"""A real authorization server with a thousand users, and the three ways to check its tokens."""

import asyncio
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from litestar import Litestar

from app_kit.database import Database
from app_kit.settings import new_secret
from benchmarks.servers.work import RESOURCE, serve
from mcp_core import IntrospectionVerifier, JWTVerifier, OAuth
from mcp_oauth import OAuthConfig, OAuthPlugin, ProtectedResource, ResourceServer
from mcp_oauth.migrations import migrations
from mcp_oauth.testing import cheap_passwords
from tests.support.servers import Process, free_port

USERS = 1000


@contextmanager
def running_issuer() -> Iterator[dict[str, str]]:
    """Yields the environment by which servers find the issuer, and the file of its tokens."""
    port = free_port()
    with TemporaryDirectory() as folder:
        environment = {
            "BENCH_ISSUER": f"http://127.0.0.1:{port}",
            "BENCH_SECRET": new_secret(),
            "BENCH_DATABASE": f"sqlite:///{folder}/oauth.sqlite3",
            "BENCH_TOKENS": f"{folder}/tokens",
        }
        asyncio.run(_issue_tokens(environment))
        command = [sys.executable, "-m", __name__, port]
        with Process(command, port=port, env={**os.environ, **environment}):
            yield environment


def protection(kind: str | None, environment: Mapping[str, str]) -> tuple[OAuth | None, list[Any]]:
    """The `auth` of an MCP server that uses one kind of verifier, and the lifespans it needs."""
    if kind is None:
        return None, []
    issuer, secret = environment["BENCH_ISSUER"], environment["BENCH_SECRET"]
    oauth, database = _authority(environment)
    verifiers = {
        "jwt": lambda: JWTVerifier(issuer),
        "introspection": lambda: IntrospectionVerifier(
            issuer, client_id="mcp", client_secret=secret
        ),
        "table": oauth.verifier,
    }
    auth = OAuth(resource=RESOURCE, authorization_servers=[issuer], verifier=verifiers[kind]())
    return auth, [database.lifespan]


def _authority(environment: Mapping[str, str]) -> tuple[OAuthPlugin, Database]:
    config = OAuthConfig(
        issuer=environment["BENCH_ISSUER"],
        secret_keys=[environment["BENCH_SECRET"]],
        resources=[ProtectedResource(url=RESOURCE, name="Bench", scopes={"use": "Use it"})],
        resource_servers=[ResourceServer(client_id="mcp", secret=environment["BENCH_SECRET"])],
    )
    database = Database(environment["BENCH_DATABASE"])
    return OAuthPlugin(config, database), database


async def _issue_tokens(environment: Mapping[str, str]) -> None:
    oauth, database = _authority(environment)
    await migrations.upgrade(database)
    tokens = []
    with cheap_passwords():
        for number in range(USERS):
            await oauth.users.add(f"user{number}", new_secret())
            tokens.append(await oauth.issue_token(f"user{number}", lifetime=3600))
    await database.engine.dispose()
    await asyncio.to_thread(Path(environment["BENCH_TOKENS"]).write_text, "\n".join(tokens))


if __name__ == "__main__":
    plugin, its_database = _authority(os.environ)
    app = Litestar(plugins=[plugin], lifespan=[its_database.lifespan], logging_config=None)
    serve(app, int(sys.argv[1]))
