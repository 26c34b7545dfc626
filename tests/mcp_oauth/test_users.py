import asyncio

import pytest
from argon2 import PasswordHasher, extract_parameters

from mcp_oauth import RefusedError, passwords
from tests.mcp_oauth.parties import PASSWORD

FULL_COST = passwords.hasher  # as it is outside `cheap_passwords`


async def test_a_cheap_hash_becomes_full_argon2id_at_the_next_sign_in(server, monkeypatch):
    monkeypatch.setattr(passwords, "hasher", FULL_COST)
    assert (await server.browser.sign_in()).status_code == 200
    stored = (await server.oauth.users.with_login("ada")).password_hash
    assert stored.startswith("$argon2id$v=19$m=65536,t=3,p=1$")


async def test_an_unknown_user_costs_the_same_work_as_a_wrong_password(server, monkeypatch):
    work = []

    class Recording(PasswordHasher):
        def hash(self, password):
            stored = super().hash(password)
            work.append(extract_parameters(stored))
            return stored

        def verify(self, stored, password):
            work.append(extract_parameters(stored))
            return super().verify(stored, password)

    cheap = extract_parameters((await server.oauth.users.with_login("ada")).password_hash)
    monkeypatch.setattr(passwords, "hasher", Recording.from_parameters(cheap))
    for name in ("ada", "nobody"):
        await server.browser.sign_in(name, "wrong")
    assert work == [cheap, cheap]


@pytest.mark.parametrize("step", ["verify_password", "hash_password"])
async def test_a_password_that_is_changed_while_it_is_checked_lets_nobody_in(
    server, monkeypatch, step
):
    real = getattr(passwords, step)

    async def change_first(*arguments):
        monkeypatch.setattr(passwords, step, real)
        await server.oauth.users.set_password(server.ada.id, "another password")
        return await real(*arguments)

    monkeypatch.setattr(passwords, "is_outdated", lambda stored: True)
    monkeypatch.setattr(passwords, step, change_first)
    assert (await server.browser.sign_in()).status_code == 400


async def test_a_name_is_taken_once_in_any_spelling_and_must_be_visible(server):
    users = server.oauth.users
    added = await asyncio.gather(*(users.add(name, PASSWORD) for name in ("bob", "Bob", "BOB ")))
    assert sum(user is not None for user in added) == 1
    for name in ("", " ", "a\u200bda", "a\nda", "a" * 255):
        with pytest.raises(RefusedError, match="printable characters"):
            await users.add(name, PASSWORD)
