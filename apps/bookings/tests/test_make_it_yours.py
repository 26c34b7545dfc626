"""A first morning in a fresh clone: run the sample, replace it, change it and update it."""

import sys

import pytest

from app_kit.settings import new_secret
from scripts.init import refusal_of
from tests.support.clone import fresh_clone
from tests.support.commands import run
from tests.support.dev import dev_server, tool_names, wait_for
from tests.support.servers import free_port

NEW_TOOL = '''
from mcp_core import Tool


class GreetTool(Tool):
    """Say hello."""

    async def call(self) -> str:
        return "Hello"
'''


@pytest.mark.parametrize(
    "name", ["", "My Shop", "my-shop", "1shop", "../x", "class", "email", "mcp", "auth"]
)
def test_a_name_that_would_not_work_is_refused(name):
    assert "name" in refusal_of(name)


@pytest.mark.slow
@pytest.mark.timeout(1800)
async def test_after_init_the_new_app_runs_passes_its_checks_and_takes_updates(tmp_path):
    clone = fresh_clone(tmp_path)

    def make(*words, **options):
        return run("make", f"PYTHON={sys.executable}", *words, cwd=clone, **options)

    def git(*words, **options):
        return run("git", *words, cwd=clone, **options).stdout

    make("install")
    with dev_server("make", "dev", cwd=clone) as dev:
        assert "booking_create" in await tool_names(dev)
    assert git("status", "--short") == ""

    git("branch", "template")
    make("init", "NAME=my_shop")
    assert "replaced already" in make("init", "NAME=other", check=False).stderr
    assert git("grep", "-il", "bookings", "apps", "infra", "*.toml", "*.yml", check=False) == ""
    assert git("status", "--short", "packages") == ""
    package = clone / "apps/my_shop/src/my_shop"
    with dev_server("make", "dev", cwd=clone) as dev:
        assert await tool_names(dev) == {"note_create", "recent_notes"}
        (package / "mcp/tools/greet.py").write_text(NEW_TOOL.lstrip())
        wait_for(dev, "startup complete", times=2)
        assert "greet" in await tool_names(dev)

    with (package / "note/models.py").open("a") as models:
        models.write("    colour: Mapped[str | None]\n")
    assert "Run `make migration`" in make("test", "ARGS=apps/my_shop", check=False).stdout
    make("migration", "MESSAGE=Add a note's colour")
    assert len(list(package.glob("versions/0002_add_a_note*.py"))) == 1
    make("lint")

    # The tests must use neither the developer's files nor the services that they have named.
    data = {path: path.read_bytes() for path in clone.glob(".data/*.*")}
    (clone / ".env").write_text(f"DATABASE_URL=postgresql://127.0.0.1:{free_port()}/mine\n")
    make("test", env={"REDIS_URL": f"redis://127.0.0.1:{free_port()}", "SECRET_KEY": new_secret()})
    assert {path: path.read_bytes() for path in clone.glob(".data/*.*")} == data

    git("add", ".")
    git("commit", "--message", "Make it mine")
    git("switch", "template")
    for changed in ("packages/app_kit/src/app_kit/urls.py", "apps/bookings/src/bookings/times.py"):
        with (clone / changed).open("a") as file:
            file.write("# later\n")
    git("commit", "--all", "--message", "A later version")
    git("switch", "main")
    git("merge", "--no-commit", "template", check=False)
    git("rm", "-rf", "--ignore-unmatch", "apps/bookings")
    git("commit", "--no-edit")
    assert git("diff", "--name-only", "HEAD^").split() == ["packages/app_kit/src/app_kit/urls.py"]
