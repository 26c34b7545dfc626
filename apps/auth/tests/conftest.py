import json
import os

import pytest
from click.testing import CliRunner

from auth_server.cli import main
from mcp_oauth.testing import cheap_passwords
from tests.support.commands import clean_environment
from tests.support.servers import free_port


@pytest.fixture
def variables(tmp_path, monkeypatch):
    """The only settings that the test can see."""
    port = free_port()
    resources = [
        {"url": "https://shop.example/mcp", "name": "Shop", "scopes": {"read": "R", "write": "W"}},
        {"url": "https://shop.example/api", "name": "API", "scopes": {"read": "R"}},
    ]
    variables = clean_environment(
        PORT=port,
        PUBLIC_URL=f"http://127.0.0.1:{port}",
        SECRET_KEY="0123456789abcdef" * 4,
        INTROSPECTION_CLIENT_SECRET="fedcba9876543210" * 2,
        OAUTH_RESOURCES=json.dumps(resources),
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", variables)
    with cheap_passwords():
        yield variables


@pytest.fixture
def command(variables):
    """Runs `auth-server` in this process. Unless it `fails`, returns its standard output."""

    def command(*arguments, input=None, fails=False):
        result = CliRunner().invoke(main, arguments, input, catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else result.stdout

    return command


@pytest.fixture
def ready(command, variables, database_url):
    """A migrated database, with the user ada."""
    variables["DATABASE_URL"] = database_url
    command("db", "upgrade")
    command("users", "add", "ada", "--password-stdin", input="correct horse battery\n")
