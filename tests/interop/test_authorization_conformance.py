import json

import pytest

from tests.interop.node import node, talking_to
from tests.interop.notes import PASSWORD, deployed
from tests.support.servers import free_port
from tests.support.signin import Person
from tests.support.wire import http_client

pytestmark = pytest.mark.node

SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js"


async def register(issuer, port):
    """A public client: the suite sends no secret to a server that offers `none`."""
    metadata = {
        "redirect_uris": [f"http://127.0.0.1:{port}/callback"],
        "token_endpoint_auth_method": "none",
    }
    async with http_client() as http:
        response = await http.post(f"{issuer}/oauth/register", json=metadata)
    return response.raise_for_status().json()


async def test_the_suites_authorization_scenarios_pass(tmp_path):
    port, results = free_port(), tmp_path / "results"
    async with deployed(tmp_path) as notes:
        client = await register(notes.issuer, port)
        options = [f"--url={notes.issuer}", f"--port={port}", f"--output-dir={results}"]
        options.append(f"--client-id={client['client_id']}")
        async with talking_to(node(SUITE, "authorization", *options), cwd=tmp_path) as suite:
            async for line in suite.stdout:
                print(text := line.decode().strip())
                if text.startswith(notes.issuer):
                    page = text
                elif text.startswith("Callback server started"):
                    await Person("ada", PASSWORD).visit(page)
            assert await suite.wait() == 0
    checks = [c for file in results.rglob("checks.json") for c in json.loads(file.read_bytes())]
    assert {check["id"]: check["status"] for check in checks} == {
        "authorization-server-metadata": "SUCCESS",
        "authorization-server-metadata-cimd": "SUCCESS",
        "authorization-code-grant": "SUCCESS",
    }
