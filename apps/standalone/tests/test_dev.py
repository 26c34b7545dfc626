import socket
import stat
import sys

import pytest

from app_kit.settings import new_secret
from tests.support.commands import BIN, run
from tests.support.dev import dev_server, tool_names
from tests.support.servers import free_port
from tests.support.wire import bearer, connect

MOORAGE = BIN / "moorage"
ADD_ADA = ("users", "add", "ada", "--password-stdin")


async def test_dev_goes_from_an_empty_folder_to_a_signed_in_client(tmp_path):
    with dev_server(MOORAGE, "dev", cwd=tmp_path) as dev:
        assert dev.mcp_url == f"{dev.url}/mcp"
        assert await tool_names(dev)
        modes = {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob(".data/*")}
        assert modes == {0o600}
        assert "code=" not in dev.output
        assert dev.stop() == 0
    assert [path.name for path in tmp_path.iterdir()] == [".data"]


@pytest.mark.slow
async def test_a_second_run_keeps_the_data_and_commands_follow_its_port(tmp_path):
    with dev_server(MOORAGE, "dev", cwd=tmp_path) as first:
        run(MOORAGE, *ADD_ADA, cwd=tmp_path, input=new_secret())
    with dev_server(MOORAGE, "dev", cwd=tmp_path) as second:
        assert second.login == first.login
        token = run(MOORAGE, "tokens", "issue", "ada", cwd=tmp_path).stdout.strip()
        async with connect(second.mcp_url, headers=bearer(token)) as client:
            tools = (await client.list_tools()).tools
    assert tools[0].name in run(MOORAGE, "mcp", "list", "--json", cwd=tmp_path).stdout


@pytest.mark.slow
def test_a_database_with_real_users_gets_no_demo_user(tmp_path):
    env = {"SECRET_KEY": new_secret(), "PUBLIC_URL": "https://shop.example"}
    run(MOORAGE, "db", "upgrade", cwd=tmp_path, env=env)
    run(MOORAGE, *ADD_ADA, cwd=tmp_path, env=env, input=new_secret())
    with dev_server(MOORAGE, "dev", cwd=tmp_path, SECRET_KEY=env["SECRET_KEY"]) as dev:
        assert "your own user" in dev.output
    assert "demo" not in run(MOORAGE, "users", "list", cwd=tmp_path, env=env).stdout


def test_a_taken_port_is_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(MOORAGE, "dev", "--port", port, cwd=tmp_path, check=False)
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"Error: Port {port} is already in use.")


def test_inspect_says_to_start_the_server_first(tmp_path):
    port = free_port()
    env = {"SECRET_KEY": new_secret(), "PORT": port, "PUBLIC_URL": f"http://127.0.0.1:{port}"}
    assert "Start `make dev`" in run(MOORAGE, "inspect", cwd=tmp_path, env=env, check=False).stderr


def test_run_generates_nothing_and_names_what_is_missing(tmp_path):
    result = run(MOORAGE, "run", cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert "SECRET_KEY is not set" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_command_line_loads_nothing_heavy(tmp_path):
    script = "import sys, moorage.cli; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", script, cwd=tmp_path).stdout.split())
    assert not loaded & {"alembic", "litestar", "mcp", "sqlalchemy", "uvicorn"}
