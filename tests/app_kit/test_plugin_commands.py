import json
import sys
from pathlib import Path

from app_kit.settings import new_secret
from tests.support.commands import run

SHOP = """
import os
from app_kit.commands import CommandLine
from app_kit.settings import Settings

def create_app():
    from litestar import Litestar
    from app_kit.litestar_logging import ProcessLogging
    from mcp_core import MCPPlugin, Tool

    class StrayTool(Tool):
        async def call(self) -> str:
            return os.environ.get("STRAY", "none")

    print("noise", flush=True)
    plugin = MCPPlugin(name="shop", auth=None, primitives=[StrayTool])
    return Litestar(plugins=[plugin], logging_config=ProcessLogging())

main = CommandLine("Shop.", settings=Settings, app="__main__:create_app", migrations=[])
main.add_from_plugin("mcp", "Tools.")
main(prog_name="shop")
"""


def test_a_call_is_audited_prints_only_its_result_and_reads_no_other_folders_dotenv():
    Path(".env").write_text("STRAY=loaded")
    Path("below").mkdir()
    settings = {"SECRET_KEY": new_secret(), "PUBLIC_URL": "https://shop.example"}
    done = run(sys.executable, "-c", SHOP, "mcp", "call", "stray", cwd="below", env=settings)
    noise, line = done.stderr.splitlines()
    assert (done.stdout, noise, json.loads(line)["name"]) == ("none\n", "noise", "stray")


def test_a_missing_setting_is_named():
    done = run(sys.executable, "-c", SHOP, "mcp", "list", cwd=".", check=False)
    assert done.stderr.startswith("Error: SECRET_KEY is not set")
