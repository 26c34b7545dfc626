"""The servers that are compared. The peers are installed apart, in benchmarks/.peers."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.machine import ROOT, timed_server
from benchmarks.servers.work import Shape
from tests.support.servers import Process, free_port
from tests.support.services import find

PEERS = ROOT / "benchmarks/.peers"
SERVERS = ROOT / "benchmarks/servers"


@dataclass(frozen=True)
class Contender:
    name: str
    script: str
    pins: tuple[str, ...] = ()

    def start(self, shape: Shape, environment: Mapping[str, str]) -> Process:
        port = free_port()
        command = [*self.command(), port, shape]
        return timed_server(command, port, env={**os.environ, **environment})

    def command(self, script: str | None = None) -> list[object]:
        """How to run its server, or another script from benchmarks/servers that needs its pins."""
        script = script or self.script
        if script.endswith(".mjs"):
            return [find("node"), shutil.copy(SERVERS / script, _node_folder(self))]
        python = _python(self) if self.pins else sys.executable
        return [python, "-m", f"benchmarks.servers.{script.removesuffix('.py')}"]


MOORAGE = Contender("Moorage", "ours.py")
PYTHON_SDK = Contender("Python SDK", "python_sdk.py", ("mcp==2.4.1",))
FASTMCP = Contender("FastMCP", "fast_mcp.py", ("fastmcp==4.2.12",))
LITESTAR_MCP = Contender("litestar-mcp", "lite_mcp.py", ("litestar-mcp==0.16.0",))
TYPESCRIPT_SDK = Contender(
    "TypeScript SDK",
    "typescript_sdk.mjs",
    ("@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2.1.2", "zod@4.6.7"),
)
ALL_PEERS = (PYTHON_SDK, FASTMCP, LITESTAR_MCP, TYPESCRIPT_SDK)


@cache
def _python(peer: Contender) -> Path:
    folder, uv = PEERS / Path(peer.script).stem, Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, folder], check=True)
    packages = [*peer.pins, "uvicorn", "uvloop", "httptools"]
    subprocess.run([uv, "pip", "install", "-q", "-p", folder, *packages], check=True)
    return folder / "bin/python"


@cache
def _node_folder(peer: Contender) -> Path:
    if find("npm") is None:
        sys.exit(f"{peer.name} needs Node 22 or later. Install it, or choose others with --peers.")
    folder = PEERS / Path(peer.script).stem
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text(json.dumps({"private": True}))
    install = [find("npm"), "install", "--silent", "--no-package-lock", *peer.pins]
    subprocess.run(install, cwd=folder, check=True)
    return folder
