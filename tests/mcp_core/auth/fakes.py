"""A verifier that says what a test tells it, an issuer on loopback, and a small protected app."""

import asyncio
import re
from collections import Counter
from contextlib import asynccontextmanager
from time import time

import msgspec
from joserfc import jwk, jwt
from litestar import Request, get
from mcp.server.auth.provider import AccessToken

from mcp_core import mcp_options
from tests.support.servers import free_port, serve
from tests.support.wire import RESOURCE, bearer, http_of, mcp_app, plain_auth, request

WELL_KNOWN = "/.well-known/oauth-protected-resource"


class Answers(dict):
    """Maps each bearer token to its `AccessToken`, or to an exception to raise."""

    asked = 0

    def add(self, token="good", **facts):
        usual = {"client_id": "app", "subject": "ada", "scopes": [], "resource": RESOURCE}
        self[token] = AccessToken(token=token, **usual | facts)
        return self

    async def verify_token(self, token):
        self.asked += 1
        if isinstance(answer := self.get(token), Exception):
            raise answer
        return answer


@get("/whoami", opt=mcp_options())
async def whoami(request: Request) -> dict[str, object]:
    """Name the caller."""
    return {"user": request.user, "scopes": request.auth.scopes, "for": request.auth.resource}


def protected(verifier, *handlers, app=None, **oauth):
    return http_of(mcp_app(whoami, *handlers, app=app, auth=plain_auth(verifier=verifier, **oauth)))


async def call(http, token=None, tool="whoami", path="/mcp", headers=None):
    headers = (bearer(token) if token else {}) | (headers or {})
    return await http.post(path, **request("tools/call", {"name": tool}, headers=headers))


def result(response):
    assert response.status_code == 200, response.text
    return response.json()["result"]["structuredContent"]


def challenge(response):
    header = response.headers["www-authenticate"]
    assert re.fullmatch(r'Bearer \w+="[^"\\]+"(, \w+="[^"\\]+")*', header)
    return dict(re.findall(r'(\w+)="([^"]*)"', header))


def new_key(name):
    return jwk.ECKey.generate_key("P-256", {"kid": name})


class FakeIssuer:
    """Publishes metadata and keys, answers introspection, and counts what it is asked."""

    def __init__(self, url):
        self.url = self.reached_at = url
        self.metadata_path = "/.well-known/oauth-authorization-server"
        self.metadata = {}
        self.keys = [new_key("first")]
        self.other_keys = []
        self.active = {}
        self.broken = None
        self.delay = 0
        self.held = {}
        self.asked = Counter()

    def claims(self, **changes):
        usual = {"iss": self.url, "aud": RESOURCE, "sub": "ada", "client_id": "app"}
        claims = usual | {"scope": "read write", "exp": int(time()) + 600} | changes
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, key=None, header=None, **changes):
        key = key or self.keys[-1]
        header = {"alg": "ES256", "typ": "at+jwt", "kid": key.kid} | (header or {})
        header = {name: value for name, value in header.items() if value is not None}
        return jwt.encode(header, self.claims(**changes), key, [header["alg"]], default_type=None)

    async def __call__(self, scope, receive, send):
        if scope["type"] == "lifespan":
            for reply in ("startup", "shutdown"):
                await receive()
                await send({"type": f"lifespan.{reply}.complete"})
            return
        self.asked[scope["path"]] += 1
        self.last = Request(scope, receive)
        self.form = dict(re.findall(r"(\w+)=([^&]*)", (await receive())["body"].decode()))
        status, body = self.broken or self._answer(scope["path"])
        if held := self.held.get(self.form.get("token")):
            await held.wait()
        await asyncio.sleep(self.delay)
        await send({"type": "http.response.start", "status": status, "headers": []})
        body = body if isinstance(body, bytes) else msgspec.json.encode(body)
        await send({"type": "http.response.body", "body": body})

    def _answer(self, path):
        if path == self.metadata_path:
            endpoints = {
                "jwks_uri": f"{self.url}/keys",
                "introspection_endpoint": f"{self.url}/ask",
            }
            return 200, {"issuer": self.url} | endpoints | self.metadata
        if path.endswith("/keys"):
            return 200, {
                "keys": self.other_keys + [key.as_dict(private=False) for key in self.keys]
            }
        if path.endswith("/ask"):
            claims = self.active.get(self.form["token"])
            return 200, {"active": claims is not None} | (claims or {})
        return 404, b"Not found"


@asynccontextmanager
async def fake_issuer():
    port = free_port()
    issuer = FakeIssuer(f"http://127.0.0.1:{port}")
    async with serve(issuer, port):
        yield issuer
