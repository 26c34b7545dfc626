"""The official suite, run against tests/conformance/server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.servers import Process, free_port
from tests.support.services import ROOT, find

pytestmark = [pytest.mark.node, pytest.mark.timeout(600)]

SUITE = ROOT / "tests/node/node_modules/@modelcontextprotocol/conformance"
PENDING = ["json-schema-2020-12", "http-header-validation", "http-custom-header-server-validation"]


@pytest.fixture(scope="module")
def url():
    port = free_port()
    app = "tests.conformance.server:create_app"
    command = [sys.executable, "-m", "uvicorn", "--factory", app, "--port", port]
    with Process(command, port=port, cwd=ROOT) as server:
        yield f"{server.url}/mcp"
        assert "Traceback" not in server.output


def checks_by_scenario(folder: Path):
    """The suite writes each scenario's checks to `server-<scenario>-<time>/checks.json`."""
    return {
        path.parent.name.removeprefix("server-").rsplit("-", 6)[0]: json.loads(path.read_text())
        for path in folder.glob("*/checks.json")
    }


@pytest.mark.parametrize(
    ("revision", "count", "pending"), [("2026-07-28", 37, PENDING), ("2025-11-25", 30, PENDING[:1])]
)
def test_every_required_and_pending_scenario_passes(url, tmp_path, revision, count, pending):
    required = yaml.safe_load((SUITE / f"requirements/{revision}.yaml").read_text())["server"]
    options = ["--url", url, "--requirements", revision, "--output-dir", tmp_path]

    run = subprocess.run(
        [find("node"), SUITE / "dist/index.js", "server", *options], capture_output=True, text=True
    )

    checks = checks_by_scenario(tmp_path)
    assert len(required) == count
    assert {*required, *pending} <= checks.keys(), run.stdout + run.stderr
    failures = [
        f"{scenario}: {check['id']}: {check.get('errorMessage')}"
        for scenario in (*required, *pending)
        for check in checks[scenario]
        if check["status"] == "FAILURE"
    ]
    assert not failures, "\n".join(failures)
    for scenario in (*required, *pending):
        assert any(check["status"] == "SUCCESS" for check in checks[scenario]), scenario
    assert run.returncode == 0, run.stdout + run.stderr
