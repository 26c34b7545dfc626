import subprocess
import sys
from importlib import import_module

import pytest

from mcp_core import MCPPlugin
from tests.support.commands import BIN, clean_environment

BARE = "from litestar import Litestar\n\napp = Litestar(logging_config=None)\n"
SERVING = """\
    from litestar import Litestar

    from mcp_core import MCPPlugin

    plugin = MCPPlugin(name="shop", auth=None, discover="PACKAGE.mcp")
    app = Litestar(plugins=[plugin], logging_config=None)
"""
ODD = 'a"); import os #\\\n{é}'
COMMANDS = [
    ["tool", "billing.refund", "amount:integer:required", "reason"],
    ["resource", "user", "--uri", "users://{id}"],
    ["prompt", "summarize", "topic:required"],
    [
        "tool",
        "import.get_2fa",
        "from:required",
        f"{ODD}:boolean:required",
        "tags:array",
        "o:object",
    ],
    ["resource", "Team/PlanResource", "year:integer", "--uri", "x://'/{year}/in{/rest*}{?in,q}"],
    ["resource", "about"],
]


@pytest.fixture
def shop(project):
    project.write({"app.py": SERVING})
    assert project.mcp("generate", "install").exit_code == 0
    return project


def catalog_of(project):
    app = project.app()
    return app.plugins.get(MCPPlugin).servers(app)["/mcp"].catalog


def files_of(project):
    return {path: path.read_bytes() for path in project.root.rglob("*.py")}


def run(project, *command):
    done = subprocess.run(
        command, cwd=project.root, env=clean_environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_install_adds_the_package_to_an_app_with_no_plugin_and_prints_the_line(project):
    project.write({"app.py": BARE})
    said = project.mcp("generate", "install").stdout
    assert (
        f'MCPPlugin(name="{project.package}", auth=None, discover="{project.package}.mcp")' in said
    )
    project.forget()
    base = import_module(f"{project.package}.mcp.base")
    assert {"AppTool", "AppResource", "AppPrompt"} <= vars(base).keys()


def test_install_keeps_what_is_there(shop):
    shop.write({"mcp/base.py": "MINE = 1\n"})
    before = files_of(shop)
    assert "Kept" in shop.mcp("generate", "install").stdout
    assert files_of(shop) == before


def test_a_fresh_class_is_served_and_answers_with_a_clear_error(shop, monkeypatch):
    monkeypatch.setattr("mcp_core.cli.generate.find_spec", lambda name: None)  # with no ruff
    for command in COMMANDS:
        assert shop.mcp("generate", *command).exit_code == 0
    catalog = catalog_of(shop)
    assert [*catalog.tools, *catalog.resources, *catalog.prompts] == [
        *("billing_refund", "import_get_2fa", "about", "team_plan", "user", "summarize")
    ]
    assert catalog.tools["import_get_2fa"].arguments.schema["required"] == ["from", ODD]
    assert catalog.tools["billing_refund"].arguments.published["properties"] == {
        "amount": {"type": "integer"},
        "reason": {"type": "string"},
    }
    result = shop.mcp("call", "billing_refund", "amount=5")
    assert result.stderr == "billing_refund is not implemented yet.\n"
    assert "(AppTool)" in (shop.folder / "mcp/tools/billing/refund.py").read_text()


@pytest.mark.parametrize("name", ["refund_tool", "RefundTool", "refund-tool-tool", "refund.py"])
def test_a_suffix_is_never_doubled(shop, name):
    shop.mcp("generate", "tool", name)
    assert "class RefundTool(" in (shop.folder / "mcp/tools/refund.py").read_text()


def test_nothing_is_overwritten_or_written_in_part(shop):
    shop.mcp("generate", "tool", "billing.refund")
    (shop.root / "tests/test_old_tool.py").write_text("# mine\n")
    before = files_of(shop)
    for command, said in [
        (["tool", "billing.refund"], "exists already"),
        (["tool", "billing"], "exists already"),
        (["tool", "billing.refund.more"], "exists already"),
        (["tool", "old"], "exists already"),
        (["tool", "../escape"], "ASCII letters"),
        (["tool", "tool"], "for what it does"),
        (["tool", "a" * 65], "64 characters"),
        (["tool", "a", "n:int"], "The types are"),
        (["tool", "a", "n", "n"], "twice"),
        (["tool", "a", "self"], "another name"),
        (["resource", "a", "--uri", "app://{"], "not a URI template"),
        (["resource", "a", "id:integer"], "no variable"),
    ]:
        result = shop.mcp("generate", *command)
        assert (result.exit_code != 0, said in result.stderr) == (True, True), result.stderr
    assert files_of(shop) == before


def test_a_name_or_uri_that_is_served_already_is_refused(shop):
    shop.mcp("generate", "resource", "a", "--uri", "app://one")
    assert "that name or URI" in shop.mcp("generate", "resource", "b", "--uri", "app://one").stderr


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_output_passes_its_tests_lint_and_types_in_a_project(project):
    project.write({"app.py": BARE})
    (project.root / "pyproject.toml").write_text(
        '[tool.ruff.lint]\nselect = ["B", "E", "F", "I", "N", "RUF", "SIM", "UP", "W"]\n'
    )
    run(
        project,
        BIN / "litestar",
        "--app",
        f"{project.package}.app:app",
        "mcp",
        "generate",
        "install",
    )
    project.write({"app.py": SERVING})
    for command in COMMANDS:
        assert project.mcp("generate", *command).exit_code == 0
    generated = [f"{project.package}/mcp", "tests"]
    assert f"{len(COMMANDS)} passed" in run(project, sys.executable, "-m", "pytest", "-Werror")
    run(project, BIN / "ruff", "check", *generated)
    run(project, BIN / "ruff", "format", "--check", *generated)
    run(project, BIN / "mypy", "--strict", *generated)


@pytest.mark.slow
def test_beside_an_app_in_one_file_the_package_does_not_hide_the_sdk(project):
    (project.root / "app.py").write_text(BARE)
    assert 'discover="app_mcp"' in run(project, BIN / "litestar", "mcp", "generate", "install")
    assert (project.root / "app_mcp/base.py").exists()
