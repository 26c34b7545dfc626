import pytest
from mcp.client.oauth import AuthorizationFailedError

from tests.interop.notes import PASSWORD, READ, WRITE, deployed, status_at
from tests.support.signin import Person, signed_in
from tests.support.wire import MODERN


async def call(client, tool):
    return (await client.call_tool(tool)).structured_content


@pytest.mark.parametrize(
    ("check", "mode"), [("tables", "auto"), ("introspection", "legacy"), ("jwt", "auto")]
)
async def test_the_client_signs_in_steps_up_and_refreshes(tmp_path, check, mode):
    ada = Person("ada", PASSWORD)
    async with deployed(tmp_path, check) as notes, signed_in(notes.url, ada, mode=mode) as client:
        assert (client.protocol_version == MODERN) == (mode == "auto")
        reader = await call(client, "whoami")
        assert reader["scopes"] == [READ]

        writer = await call(client, "add_note")
        assert writer == reader | {"scopes": [READ, WRITE]}

        auth = ada.auth.for_server(notes.url)
        first = await auth.get_tokens()
        await auth.set_tokens(first.model_copy(update={"access_token": "no-longer-good"}))
        assert await call(client, "whoami") == writer
        assert (await auth.get_tokens()).refresh_token != first.refresh_token
        assert [asked["resource"] for asked in ada.authorizations] == [notes.url] * 2


@pytest.mark.parametrize("place", [{"app_path": "/api"}, {"stripped": "/notes"}], ids=str)
async def test_the_client_finds_its_way_under_a_prefix(tmp_path, place):
    async with deployed(tmp_path, "jwt", **place) as notes:
        for url, tool in ((notes.url, "add_note"), (f"{notes.base}/teams/red/mcp", "add")):
            ada = Person("ada", PASSWORD)
            async with signed_in(url, ada) as client:
                assert not (await client.call_tool(tool)).is_error
            assert {asked["resource"] for asked in ada.authorizations} == {url}


@pytest.mark.parametrize("check", ["tables", "introspection"])
async def test_a_controller_endpoint_has_its_own_sign_in_and_audience(tmp_path, check):
    ada = Person("ada", PASSWORD)
    async with deployed(tmp_path, check) as notes:
        red, blue = (f"{notes.base}/teams/{team}/mcp" for team in ("red", "blue"))
        async with signed_in(red, ada) as client:
            assert await call(client, "add") == {"team": "red", "audience": red}
        token = (await ada.auth.for_server(red).refresh()).access_token
        assert [await status_at(url, token) for url in (red, blue, notes.url)] == [200, 401, 401]
        assert await status_at(red, await notes.oauth.issue_token("ada")) == 401


async def test_a_person_who_refuses_leaves_the_client_without_a_token(tmp_path):
    ada = Person("ada", PASSWORD, decision="deny")
    async with deployed(tmp_path) as notes:
        auth = ada.auth.for_server(notes.url)
        with pytest.raises(AuthorizationFailedError, match="access_denied"):
            await auth.authorize()
        assert await auth.get_tokens() is None
