import json
from contextlib import contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from joserfc import jwk

from auth_server.app import create_app
from tests.mcp_oauth.parties import PASSWORD, Browser, claims_of
from tests.support.servers import serve


@pytest.fixture
def server(ready, variables):
    """The app, served from another thread while commands run in this one."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(serve(create_app(), int(variables["PORT"]))) as url,
    ):
        yield Remote(portal, url, ("resource-server", variables["INTROSPECTION_CLIENT_SECRET"]))


class Remote:
    def __init__(self, portal, url, introspection):
        self.portal, self.url, self.introspection = portal, url, introspection

    @contextmanager
    def browser(self):
        with self.portal.wrap_async_context_manager(Browser(self.url)) as browser:
            yield browser

    def request(self, method, path, **options):
        with self.browser() as browser:
            return self.portal.call(partial(browser.request, method, path, **options))

    def signs_in(self, name, password=PASSWORD):
        with self.browser() as browser:
            return self.portal.call(browser.sign_in, name, password).is_success

    def is_active(self, token):
        form = {"token": token.strip()}
        reply = self.request("POST", "/oauth/introspect", data=form, auth=self.introspection)
        return reply.json()["active"]


def credentials(output):
    return dict(line.split("=") for line in output.splitlines())


def test_a_command_on_an_empty_database_names_the_fix(command):
    assert "db upgrade" in command("users", "list", fails=True)


def test_the_app_is_ready_and_its_home_is_the_account_page(server):
    assert server.request("GET", "/health/ready").json()["status"] == "ok"
    assert server.request("GET", "/").headers["location"] == f"{server.url}/oauth/account"


def test_a_password_is_read_as_it_was_meant_from_any_file(command, server):
    add = partial(command, "users", "add", "--password-stdin")
    for name, text in [("bare", "café au lait"), ("windows", "\ufeffcafé au lait\r\n")]:
        add(name, input=text.encode())
        assert server.signs_in(name, "café au lait")
    for encoding in ("cp1252", "utf-16"):
        assert "not UTF-8" in add("bob", input="café au lait".encode(encoding), fails=True)
    for text in ("short\n", "two lines\nof password\n", ""):
        assert "8 to 1024" in add("bob", input=text, fails=True)
    command("users", "add", "asked", input=f"{PASSWORD}\n{PASSWORD}\n")
    assert server.signs_in("asked")


def test_adding_a_user_again_changes_nothing(command, server):
    again = partial(command, "users", "add", "Ada", "--password-stdin", input="another password")
    assert "already" in again(fails=True)
    again("--if-missing")
    assert server.signs_in("ada")


def test_users_are_reset_limited_disabled_and_removed(command, server):
    token = command("tokens", "issue", "ada")
    command("users", "set-password", "ada", "--password-stdin", input="another password")
    assert server.signs_in("ada", "another password") and not server.is_active(token)

    token = command("tokens", "issue", "ada")
    assert "The scopes are: read, write" in command("users", "set-scopes", "ada", "red", fails=True)
    command("users", "set-scopes", "ada", "read")
    assert not server.is_active(token)
    assert "cannot have write" in command("tokens", "issue", "ada", "--scope", "write", fails=True)

    command("users", "disable", "ada")
    assert command("users", "list").split()[-4:] == ["ada", "password", "disabled", "read"]
    assert "disabled" in command("tokens", "issue", "ada", fails=True)
    command("users", "enable", "ada")
    token = command("tokens", "issue", "ada")
    command("users", "remove", "ada", "--yes")
    assert not server.is_active(token)
    assert "no user ada" in command("users", "enable", "ada", fails=True)


def test_issue_prints_exactly_one_token_which_can_be_listed_and_revoked(command, server):
    (token,) = command("tokens", "issue", "ada").splitlines()
    claims = claims_of(token)
    assert (claims["aud"], claims["scope"]) == ("https://shop.example/mcp", "read write")
    endpoint = "https://shop.example/stores/3/mcp"
    options = ("--scope", "read", "--resource", endpoint, "--expires-in", "3600")
    other = command("tokens", "issue", "ada", *options)
    claims = claims_of(other)
    assert (claims["aud"], claims["scope"], claims["exp"] - claims["iat"]) == (
        endpoint,
        "read",
        3600,
    )
    wrong = command("tokens", "issue", "ada", "--resource", "https://other.example", fails=True)
    assert "It has https://shop.example/mcp" in wrong

    line = next(row for row in command("grants", "list").splitlines() if endpoint in row)
    command("grants", "revoke", line.split()[0])
    assert server.is_active(token) and not server.is_active(other)
    assert "Give a grant" in command("grants", "revoke", fails=True)
    assert command("grants", "revoke", "--user", "ada") == "Grants revoked: 1.\n"
    assert command("tokens", "purge") == "Rows deleted: 2.\n"


def test_an_operators_client_works_until_its_secret_is_reset_or_it_is_removed(command, server):
    def ask(secret):
        form = {"grant_type": "client_credentials"}
        return server.request("POST", "/oauth/token", data=form, auth=("robot", secret))

    add = partial(command, "clients", "add", "Robot", "--id", "robot", "--client-credentials")
    first = credentials(add("--scope", "write"))["client_secret"]
    assert "already" in add(fails=True)
    assert ask(first).json()["scope"] == "write"
    second = credentials(command("clients", "reset-secret", "robot"))["client_secret"]
    assert ask(first).status_code == 401
    token = ask(second).json()["access_token"]
    command("clients", "remove", "robot")
    assert not server.is_active(token)


def test_a_client_is_added_as_it_is_described_or_not_at_all(command, ready, tmp_path):
    add = partial(command, "clients", "add", "App")
    for options, message in [
        ([], "Give --redirect-uri"),
        (["--public", "--client-credentials"], "no credentials"),
        (["--redirect-uri", "http://app.example/"], "needs HTTPS"),
        (["--introspect", "--resource", "https://other.example"], "not a resource"),
        (["--introspect", "--id", "resource-server"], "already"),
    ]:
        assert message in add(*options, fails=True)
    keys = {"keys": [jwk.ECKey.generate_key("P-256").as_dict(private=False)]}
    (tmp_path / "keys.json").write_text(json.dumps(keys), "utf-8-sig")
    assert add("--id", "a", "--public", "--redirect-uri", "http://localhost/") == "client_id=a\n"
    assert add("--id", "b", "--introspect", "--jwks", "keys.json") == "client_id=b\n"
    assert [line.split() for line in command("clients", "list").splitlines()[1:]] == [
        ["a", "App", "operator", "none", "http://localhost/"],
        ["b", "App", "operator", "private_key_jwt", "-"],
    ]


def test_a_saved_document_is_pinned(command, ready, tmp_path):
    url = "https://app.example/client.json"
    document = {"client_id": url, "client_name": "Café", "redirect_uris": ["http://localhost/"]}
    text, path = json.dumps(document, ensure_ascii=False, indent=1), tmp_path / "saved.json"
    path.write_text(text, "utf-16")
    assert "UTF-8" in command("clients", "pin", url, "--file", path.name, fails=True)
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert "Pinned Café" in command("clients", "pin", url, "--file", path.name)
    assert "pinned" in command("clients", "list")
    command("clients", "unpin", url)
    assert "not pinned" in command("clients", "unpin", url, fails=True)


def test_keys_rotate(command, ready):
    def states():
        return [line.split()[1:3] for line in command("keys", "list").splitlines()[1:]]

    command("keys", "rotate", "--algorithm", "RS256")
    assert states() == [["RS256", "next"], ["ES256", "signing"]]
    command("keys", "rotate", "--now")
    assert states() == [["RS256", "signing"]]
