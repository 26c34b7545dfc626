import asyncio

import pytest

from tests.interop.notes import PASSWORD, deployed, status_at
from tests.support.signin import Person

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("check", ["tables", "introspection"])
async def test_a_revoked_grant_and_a_disabled_user_are_refused_ten_seconds_later(tmp_path, check):
    async with deployed(tmp_path, check) as notes:
        ada = Person("ada", PASSWORD).auth.for_server(notes.url)
        await ada.authorize()
        tokens = [await ada.get_access_token()]
        for name in ("bob", "cyd"):
            await notes.oauth.users.add(name, PASSWORD)
            tokens.append(await notes.oauth.issue_token(name))
        assert [await status_at(notes.url, token) for token in tokens] == [200, 200, 200]

        assert await ada.delete_tokens(revoke=True)
        await notes.oauth.users.disable(await notes.oauth.users.id_of("bob"))
        await asyncio.sleep(10)
        assert [await status_at(notes.url, token) for token in tokens] == [401, 401, 200]
