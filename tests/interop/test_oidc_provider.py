"""npm's oidc-provider, as the issuer of mcp_core's tokens and as the login of mcp_oauth."""

import json

import pytest

from mcp_oauth import Admission, OpenIDProvider
from tests.interop.node import node
from tests.interop.notes import READ, SECRET, WRITE, deployed, notes_app, status_at, verifier_of
from tests.support.servers import Process, free_port, serve
from tests.support.signin import Person, SignInError, signed_in

pytestmark = pytest.mark.node


@pytest.fixture(scope="module")
def our_port():
    return free_port()


@pytest.fixture(scope="module")
def provider(our_port):
    callback = f"http://127.0.0.1:{our_port}/oauth/login/corp/callback"
    clients = [{"client_id": "notes", "client_secret": SECRET, "redirect_uris": [callback]}]
    port = free_port()
    with Process(node("oidc-provider.mjs", port, json.dumps(clients)), port=port) as running:
        yield running


@pytest.mark.parametrize(("check", "path"), [("jwt", ""), ("introspection", "/opaque")])
async def test_it_issues_tokens_for_mcp_core(provider, check, path):
    port, ada = free_port(), Person("ada", "any")
    url = f"http://127.0.0.1:{port}{path}/mcp"
    app = notes_app(url, provider.url, verifier_of(check, provider.url, cache_seconds=0), path=path)
    auth = ada.auth.for_server(url)

    async with serve(app, port), signed_in(url, ada) as client:
        caller = (await client.call_tool("whoami")).structured_content
        assert caller == {"user": "ada", "scopes": [READ]}
        caller = (await client.call_tool("add_note")).structured_content
        assert caller == {"user": "ada", "scopes": [READ, WRITE]}

        tokens = await auth.refresh()
        assert ("." in tokens.access_token) == (check == "jwt")
        assert await status_at(url, tokens.access_token) == 200
        assert await status_at(url.replace("/mcp", "/teams/red/mcp"), tokens.access_token) == 401
        assert await status_at(url, tokens.refresh_token) == 401

        assert await auth.delete_tokens(revoke=True)
        assert (
            await status_at(url, tokens.access_token) == {"jwt": 200, "introspection": 401}[check]
        )


@pytest.fixture
async def notes(provider, our_port, tmp_path):
    corp = OpenIDProvider(
        id="corp",
        name="Corp",
        issuer=provider.url,
        client_id="notes",
        client_secret=SECRET,
        admit=[Admission(email="@corp.example")],
    )
    async with deployed(tmp_path, port=our_port, providers=[corp]) as deployment:
        yield deployment


async def test_it_signs_people_in_to_mcp_oauth_each_as_one_user(notes):
    users = []
    for name in ("ada@corp.example", "ada@corp.example", "bob@corp.example"):
        async with signed_in(notes.url, Person(name, "any", provider="corp")) as client:
            users.append((await client.call_tool("add_note")).structured_content["user"])
    assert users[0] == users[1] != users[2]


@pytest.mark.parametrize("name", ["eve@other.example", "unverified@corp.example"])
async def test_someone_whom_no_rule_admits_is_turned_away(notes, name):
    with pytest.raises(SignInError) as refusal:
        await Person(name, "any", provider="corp").visit(f"{notes.issuer}/oauth/account")
    assert refusal.value.response.status_code == 403
    assert refusal.value.response.url.path == "/oauth/login/corp/callback"
