"""Runs the worked example in the documentation."""

import re

import pytest
from sqlalchemy import delete, update

from app_kit.database import Database
from mcp_oauth import RefusedError, passwords
from tests.mcp_oauth.parties import PASSWORD, claims_of, refusal
from tests.support.services import ROOT


@pytest.fixture
def example():
    page = (ROOT / "docs/authorization-server.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {"__name__": __name__}
    exec(next(block for block in blocks if "class Staff" in block), names)
    return names


async def test_an_apps_own_users_sign_in_and_lose_access_with_their_row(
    start, database_url, example, wait
):
    database, employee = Database(database_url), example["Employee"]
    server = await start(users=example["Staff"](database))
    async with database.lifespan():
        async with database.write() as session:
            await (await session.connection()).run_sync(employee.metadata.create_all)
            stored = await passwords.hash_password(PASSWORD)
            session.add(employee(id=7, email="ada", password_hash=stored, is_manager=True))
        app, verify = await server.register(), server.oauth.verifier().verify_token

        assert (await server.browser.sign_in("ada", "wrong")).status_code == 400
        assert (await server.browser.sign_in("nobody")).status_code == 400
        tokens = await app.connect(scope="read write")
        assert claims_of(tokens["access_token"])["sub"] == "7"
        assert (await verify(await server.oauth.issue_token("7"))).claims["name"] == "ada"
        assert (await server.browser.open("/oauth/password")).status_code == 404
        with pytest.raises(RefusedError, match="own users"):
            await server.oauth.users.add("bob", PASSWORD)

        async with database.write() as session:
            await session.execute(update(employee).values(is_manager=False))
        assert not await server.is_active(tokens)
        tokens = (await app.refresh(tokens, scope="read")).json()
        assert await verify(tokens["access_token"])

        async with database.write() as session:
            await session.execute(delete(employee))
        wait(5)
        assert await verify(tokens["access_token"]) is None
        assert refusal(await app.refresh(tokens, scope="read")) == (400, "invalid_grant")
        assert (await server.browser.open("/oauth/account")).url.path == "/oauth/login"
