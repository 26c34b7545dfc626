"""docs/tutorial.md, followed in a fresh clone. Every command, file and output is the page's own."""

import re
import sys

import pytest

from tests.support.clone import fresh_clone
from tests.support.commands import run
from tests.support.dev import dev_server, tool_names
from tests.support.services import ROOT

# A block, after the path that the line before it ends with, if it does.
BLOCK = re.compile(r"(?:`(\S+)` with:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_the_tutorial_leads_from_a_clone_to_a_tool_in_a_client(tmp_path):
    clone, env = fresh_clone(tmp_path), {"PYTHON": sys.executable}
    activate, printed, offered = "", "", []
    run("make", "install", cwd=clone, env=env)  # or `make dev` could outlast the wait for its port

    for path, language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if text == "make dev\n":
            with dev_server("make", "dev", cwd=clone) as dev:
                offered.append(await tool_names(dev))
        elif language == "sh":
            printed = run("bash", "-ec", activate + text, cwd=clone, env=env).stdout
            activate += "".join(re.findall(r"^source .*\n", text, re.MULTILINE))
        elif language == "text":
            assert printed.endswith(text)
        else:
            assert (clone / path).is_file()
            (clone / path).write_text(text, "utf-8")

    before, after = offered
    assert "booking_create" in before
    assert after == {"count_notes", "note_create", "recent_notes"}
