"""The official Python SDK's `MCPServer`, with JSON replies."""

import os

from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context, MCPServer

from benchmarks.servers.decorated import register
from benchmarks.servers.work import RESOURCE, arguments, known_tokens, serve


class Known:
    def __init__(self) -> None:
        self._tokens = {
            token: AccessToken(token=token, client_id="bench", scopes=[], resource=RESOURCE)
            for token in known_tokens(os.environ)
        }

    async def verify_token(self, token: str) -> AccessToken | None:
        return self._tokens.get(token)


port, shape = arguments()
auth = {"issuer_url": "https://login.example", "resource_server_url": RESOURCE}
server = MCPServer(
    "bench",
    log_level="WARNING",
    token_verifier=Known() if shape.verifier else None,
    auth=AuthSettings.model_validate(auth) if shape.verifier else None,
)
register(server, Context, shape)
app = server.streamable_http_app(stateless_http=not shape.sessions, json_response=not shape.streams)
serve(app, port)
