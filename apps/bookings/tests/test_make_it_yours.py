"""A first morning in a fresh clone: replace the sample, change the new app and update it."""

import sys

import pytest

from app_kit.settings import new_secret
from scripts.init import refusal_of
from tests.support.clone import fresh_clone
from tests.support.commands import run
from tests.support.dev import dev_server, tool_names, wait_for
from tests.support.servers import free_port

PACKAGE = "apps/my_shop/src/my_shop"
NEW_TOOL = '''
from mcp_core import Tool


class GreetTool(Tool):
    """Say hello."""

    async def call(self) -> str:
        return "Hello"
'''


def on_a_copy(test):
    return pytest.mark.slow(pytest.mark.timeout(1800)(test))


@pytest.mark.parametrize(
    "name", ["", "My Shop", "my-shop", "1shop", "../x", "class", "email", "mcp", "auth"]
)
def test_a_name_that_would_not_work_is_refused(name):
    assert "name" in refusal_of(name)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """After `make init`, with the branch `template/main` where it began."""
    clone = fresh_clone(tmp_path_factory.mktemp("yours"))
    git(clone, "branch", "template/main")
    make(clone, "install")
    make(clone, "init", "NAME=my_shop")
    return clone


def make(clone, *words, **options):
    return run("make", f"PYTHON={sys.executable}", *words, cwd=clone, **options)


def git(clone, *words, **options):
    return run("git", *words, cwd=clone, **options).stdout


@on_a_copy
def test_init_leaves_no_trace_of_the_sample_and_no_change_in_the_packages(clone):
    assert (
        git(clone, "grep", "-il", "bookings", "apps", "infra", "*.toml", "*.yml", check=False) == ""
    )
    assert git(clone, "status", "--short", "packages") == ""
    assert "replaced already" in make(clone, "init", "NAME=other", check=False).stderr


@on_a_copy
def test_the_benchmarks_load_and_the_soak_says_why_it_cannot_run(clone):
    assert "usage" in make(clone, "bench", "ARGS=--help").stdout
    assert "`make init` has replaced" in make(clone, "soak", check=False).stderr


@on_a_copy
async def test_dev_serves_the_new_app_and_reloads(clone):
    before = git(clone, "status", "--short")
    with dev_server("make", "dev", cwd=clone) as dev:
        assert await tool_names(dev) == {"note_create", "recent_notes"}
        assert git(clone, "status", "--short") == before
        (clone / PACKAGE / "mcp/tools/greet.py").write_text(NEW_TOOL.lstrip())
        wait_for(dev, "startup complete", times=2)
        assert "greet" in await tool_names(dev)


@on_a_copy
def test_a_changed_model_fails_a_test_until_it_has_a_migration(clone):
    with (clone / PACKAGE / "note/models.py").open("a") as models:
        models.write("    colour: Mapped[str | None]\n")
    assert "Run `make migration`" in make(clone, "test", "ARGS=apps/my_shop", check=False).stdout
    make(clone, "migration", "MESSAGE=Add a note's colour")
    assert len(list((clone / PACKAGE).glob("versions/0002_add_a_note*.py"))) == 1
    make(clone, "lint")


@on_a_copy
def test_the_tests_pass_without_the_developers_files_or_services(clone):
    (clone / ".env").write_text(f"DATABASE_URL=postgresql://127.0.0.1:{free_port()}/mine\n")
    env = {"REDIS_URL": f"redis://127.0.0.1:{free_port()}", "SECRET_KEY": new_secret()}
    data = {path: path.read_bytes() for path in clone.glob(".data/*.*")}
    make(clone, "test", env=env)
    assert {path: path.read_bytes() for path in clone.glob(".data/*.*")} == data


@on_a_copy
def test_a_later_template_merges_as_the_docs_say_and_brings_none_of_the_sample(clone):
    git(clone, "add", ".")
    git(clone, "commit", "--message", "Make it mine")
    git(clone, "switch", "template/main")
    package_file, sample = "packages/app_kit/src/app_kit/urls.py", "apps/bookings/src/bookings"
    for changed in package_file, f"{sample}/times.py", f"{sample}/new.py":
        with (clone / changed).open("a") as file:
            file.write("# later\n")
    git(clone, "add", package_file, sample)
    git(clone, "commit", "--message", "A later version")
    git(clone, "switch", "main")

    page = (clone / "docs/make-it-yours.md").read_text("utf-8")
    commands = page.split("git fetch template\n")[1].split("```")[0]
    run("bash", "-c", commands.replace("make pins test", ""), cwd=clone, env={"GIT_EDITOR": "true"})
    assert git(clone, "diff", "--name-only", "HEAD^").split() == [package_file]
