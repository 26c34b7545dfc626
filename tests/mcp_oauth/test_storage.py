import asyncio
import logging
import re

import pytest
from sqlalchemy import func, select, text

from app_kit.database import Database
from mcp_oauth import models, purge
from mcp_oauth.migrations import migrations
from tests.mcp_oauth.parties import PASSWORD, WEB
from tests.mcp_oauth.server import INTROSPECTION, SECRET_KEY

DAY = 86_400


async def counts(server):
    rows = {
        table.name.removeprefix("oauth_"): await server.oauth.store.row(
            select(func.count()).select_from(table)
        )
        for table in models.metadata.sorted_tables
    }
    return {name: count for name, (count,) in rows.items() if count}


async def test_the_migrations_match_the_models(database_url):
    assert await migrations.differences(Database(database_url)) == []


async def test_no_credential_is_in_the_database_or_in_any_log(server, caplog, events):
    caplog.set_level(logging.WARNING, "httpcore2")  # the test's own client
    caplog.set_level(logging.DEBUG)
    app = await server.register(WEB, token_endpoint_auth_method="client_secret_post")
    await server.browser.sign_in(PASSWORD, "typed in the wrong field")
    code = await app.code()
    first = (await app.redeem(code)).json()
    second = (await app.refresh(first)).json()
    await server.introspect(second["access_token"])
    await app.redeem(code, client_id=app.secret)
    await app.redeem(code)

    stored = repr([await server.oauth.store.rows(select(t)) for t in models.metadata.sorted_tables])
    tokens = [pair[kind] for pair in (first, second) for kind in ("access_token", "refresh_token")]
    cookies = server.browser.cookies.values()
    others = [code, app.secret, app.verifier, PASSWORD, SECRET_KEY, INTROSPECTION[1], '"d"', "'d'"]
    for credential in [*tokens, *cookies, *others]:
        assert credential not in stored and credential not in caplog.text
    for name in ["client_registered", "sign_in_failed", "signed_in", "consent_given"]:
        assert len(events(name)) == 1, name
    for name in ["token_issued", "token_refreshed", "client_refused", "grant_revoked"]:
        assert len(events(name)) == 1, name


async def test_the_purge_takes_what_has_expired_and_nothing_else(server, app, wait):
    await server.register()
    await app.code()
    tokens = (await app.refresh(await app.connect())).json()
    assert await purge.purge(server.oauth.store) == 0

    wait(2 * DAY)
    await asyncio.gather(*(purge.purge(server.oauth.store) for _ in range(3)))
    assert await counts(server) == {"users": 1, "keys": 1, "clients": 1, "grants": 1, "tokens": 2}
    assert (await app.refresh(tokens)).status_code == 200

    wait(200 * DAY)
    await purge.purge(server.oauth.store)
    assert await counts(server) == {"users": 1, "keys": 1}


async def test_a_running_server_purges_by_itself(start, monkeypatch, wait):
    monkeypatch.setattr(purge, "INTERVAL", 0.05)
    server = await start()
    await server.register()
    wait(2 * DAY)
    async with asyncio.timeout(60):
        while "clients" in await counts(server):
            pass
    assert await counts(server) == {"users": 1, "keys": 1}


async def test_each_token_request_takes_few_statements(server, app, statements):
    robot = await server.operator_app(grant_types=("client_credentials",))
    code, tokens = await app.code(), await app.connect()
    for request, expected in [
        (lambda: app.redeem(code), "SELECT SELECT SELECT UPDATE INSERT"),
        (lambda: app.refresh(tokens), "SELECT SELECT UPDATE INSERT"),
        (lambda: robot.post("token", grant_type="client_credentials"), "SELECT INSERT INSERT"),
        (lambda: server.is_active(tokens), "SELECT"),
    ]:
        statements.clear()
        assert await request()
        own = [sql.split()[0] for sql, _ in statements if "oauth_keys" not in sql]  # every 10 s
        assert own == expected.split()


async def fill(server, client_id, grants):
    """Other users' grants to the same client, with ten tokens each."""
    is_sqlite = server.database.is_sqlite
    digest = "randomblob(32)" if is_sqlite else "sha256(random()::text::bytea || i::text::bytea)"
    series = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {} - 1)"
    await server.oauth.store.write(
        text(f"""
            {series.format(grants)} INSERT INTO oauth_grants
                (id, client_id, user_id, audience, scope, code_hash, expires_at)
            SELECT 'g' || i, '{client_id}', 'u' || i, '', '', {digest}, 9999999999 FROM n
        """),
        text(f"""
            {series.format(grants * 10)} INSERT INTO oauth_tokens (access_hash, refresh_hash,
                grant_id, scope, issued_at, access_expires_at, expires_at)
            SELECT {digest}, {digest}, 'g' || (i / 10), '', 0, 9999999999, 9999999999 FROM n
        """),
        *([] if is_sqlite else [text("ANALYZE")]),
    )


@pytest.mark.parametrize("grants", [1000, pytest.param(100_000, marks=pytest.mark.slow)])
@pytest.mark.timeout(600)
async def test_no_look_up_reads_through_the_tokens_or_the_grants(server, statements, grants):
    app = await server.register(WEB)
    await fill(server, app.id, grants)
    statements.clear()

    tokens = (await app.refresh(await app.connect())).json()
    await app.code()
    await server.is_active(tokens)
    await server.oauth.verifier().verify_token(tokens["access_token"])
    await app.post("revoke", token=tokens["access_token"])
    await server.browser.submit(await server.browser.open("/oauth/account"), "account")
    await server.oauth.users.disable(server.ada.id)

    explain = "EXPLAIN QUERY PLAN" if server.database.is_sqlite else "EXPLAIN"
    wide = r"(SCAN|Seq Scan on) oauth_(tokens|grants)|ix_oauth_(tokens|grants)_(expires|client)"
    async with server.database.engine.connect() as connection:
        for sql, parameters in list(statements):
            plan = await connection.exec_driver_sql(f"{explain} {sql}", parameters)
            assert not re.search(wide, str(plan.all())), sql
