"""FastMCP, with JSON replies."""

import os

from fastmcp import Context, FastMCP
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier
from fastmcp.server.transforms.search import BM25SearchTransform

from benchmarks.servers.decorated import register
from benchmarks.servers.work import arguments, known_tokens, serve

port, shape = arguments()
auth = None
if shape.verifier:
    auth = StaticTokenVerifier({each: {"client_id": "bench"} for each in known_tokens(os.environ)})
transforms = [BM25SearchTransform(max_results=10)] if shape.toolboxes else []
server = FastMCP("bench", auth=auth, transforms=transforms)
register(server, Context, shape)
serve(server.http_app(stateless_http=not shape.sessions, json_response=not shape.streams), port)
