"""The Python examples of each page run, in order and in one namespace.

A block fenced as `py` is a fragment, and is only parsed. The catalog of each app that a block
defines is built, and each `test_` function is run.
"""

import ast
import inspect
import logging
import re
import sys
from pathlib import Path
from textwrap import dedent
from types import ModuleType

import pytest
from litestar import Litestar

from mcp_core import MCPPlugin

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(python|py)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def blocks_of(page, language):
    """Each is padded, so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    found = (match for match in FENCE.finditer(text) if match[2] == language)
    return ["\n" * text.count("\n", 0, match.start(3)) + dedent(match[3]) for match in found]


def pages_with(language):
    pages = [page for page in PAGES if blocks_of(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pages_with("python")
async def test_the_examples_run(page, tmp_path, monkeypatch):
    module = ModuleType("example")
    module.__file__ = str(tmp_path / "example.py")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    # Litestar's default would replace the test run's logging, and leave a thread behind.
    monkeypatch.setattr("litestar.logging.LoggingConfig.configure", lambda self: logging.getLogger)

    for block in blocks_of(page, "python"):
        before = dict(vars(module))
        exec(compile(block, page, "exec"), vars(module))
        for name, value in list(vars(module).items()):
            if before.get(name) is value:
                continue
            if isinstance(value, Litestar):
                for plugin in value.plugins.init:
                    assert not isinstance(plugin, MCPPlugin) or plugin.servers(value)
            elif name.startswith("test_") and inspect.isawaitable(outcome := value()):
                await outcome


@pages_with("py")
def test_the_fragments_are_python(page):
    for block in blocks_of(page, "py"):
        assert ast.parse(block, page).body
