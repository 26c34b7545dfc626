"""Issuing, refreshing and introspecting: `auth-server run`, its SQL alone, and oidc-provider."""

import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import uvloop
from sqlalchemy import insert

from app_kit.database import Database
from app_kit.settings import new_secret
from benchmarks.bare_sql import BareSQL
from benchmarks.contenders import Contender
from benchmarks.databases import both_databases, fill_token_table
from benchmarks.load import apply_load
from benchmarks.machine import timed_server
from benchmarks.report import table
from benchmarks.servers.work import RESOURCE
from benchmarks.token_requests import TokenRequests
from mcp_oauth import Authority, OAuthConfig, ProtectedResource
from mcp_oauth.clients.client import Details
from mcp_oauth.credentials import new_id
from mcp_oauth.grants import Grant
from mcp_oauth.migrations import migrations
from mcp_oauth.models import grants
from mcp_oauth.store import now
from mcp_oauth.testing import cheap_passwords
from tests.support.commands import BIN, clean_environment
from tests.support.servers import Process, free_port

OIDC_PROVIDER = Contender("oidc-provider", "oidc_provider.mjs", ("oidc-provider@9.16.1",))
OPERATIONS = ("issue", "refresh", "introspect")
USERS = 100  # with more, the peer's store forgets a token before its turn comes
TARGET_SHARE = 0.5

_SECRET = new_secret()
_PROTECTED: dict[str, Any] = {"url": RESOURCE, "name": "Bench", "scopes": {"use": "Use it"}}

Lane = Callable[[float], float]  # runs for some seconds, and gives the rate


@dataclass(frozen=True)
class Ours:
    server: Process
    requests: TokenRequests
    bare: BareSQL


def run(seconds: float, rounds: int) -> str:
    """Each operation has five lanes, so each gets half a round."""
    rows = []
    with ExitStack() as stack:
        urls = stack.enter_context(both_databases())
        ours = {name: _start_ours(stack, url) for name, url in urls.items()}
        peer = _start_peer(stack)
        for operation in OPERATIONS:
            lanes = {"peer": partial(_peer, peer, operation)}
            for name, each in ours.items():
                lanes[name] = _served(each.requests, operation)
                lanes[f"bare {name}"] = partial(_bare, each, operation)
            _, *timed = [
                {name: lane(seconds / 2) for name, lane in lanes.items()} for _ in range(rounds + 1)
            ]
            rates = {name: median(each[name] for each in timed) for name in lanes}
            for name in ours:
                label = f"{operation.title()}, {name}"
                rows.append(_row(label, rates[name], rates["peer"], rates[f"bare {name}"]))
    head = ["Requests a second", "Moorage", OIDC_PROVIDER.name, "Ratio", "Bare SQL", "Share"]
    return table([*head, "Target"], rows)


def _row(label: str, rate: float, peer: float, bare: float) -> list[str]:
    target = f"{TARGET_SHARE:.0%}" + ("" if rate / bare >= TARGET_SHARE else ", missed")
    beside_peer = [f"{peer:,.0f}", f"{rate / peer:.2f}x"]
    return [label, f"{rate:,.0f}", *beside_peer, f"{bare:,.0f}", f"{rate / bare:.0%}", target]


def _served(requests: TokenRequests, operation: str) -> Lane:
    exchanges = getattr(requests, operation)()
    return lambda seconds: uvloop.run(apply_load(requests.port, exchanges, seconds)).rate


def _bare(ours: Ours, operation: str, seconds: float) -> float:
    """On the server's core, which is idle meanwhile."""
    with ExitStack() as stack:
        if hasattr(os, "sched_setaffinity"):
            stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, os.sched_getaffinity(ours.server.process.pid))
        return uvloop.run(ours.bare.rate(operation, seconds))


def _peer(server: Process, operation: str, seconds: float) -> float:
    """With new grants each round, since its store keeps only the latest entries."""
    pairs = httpx2.get(f"{server.url}/seed", trust_env=False, timeout=60).json()
    return _served(TokenRequests(server.port, _SECRET, _SECRET, pairs), operation)(seconds)


def _start_peer(stack: ExitStack) -> Process:
    port = free_port()
    command = [*OIDC_PROVIDER.command(), port, RESOURCE, _SECRET, USERS]
    return stack.enter_context(timed_server(command, port))


def _start_ours(stack: ExitStack, url: str) -> Ours:
    port = free_port()
    issuer = f"http://127.0.0.1:{port}"
    secret, pairs = uvloop.run(_seed(url, issuer))
    environment = clean_environment(
        PORT=port,
        PUBLIC_URL=issuer,
        DATABASE_URL=url,
        SECRET_KEY=_SECRET,
        INTROSPECTION_CLIENT_SECRET=_SECRET,
        OAUTH_RESOURCES=json.dumps([_PROTECTED]),
        OAUTH_REFRESH_GRACE=0,  # so that a token which was spent twice would be refused
    )
    folder = stack.enter_context(TemporaryDirectory())
    server = timed_server([BIN / "auth-server", "run"], port, cwd=folder, env=environment)
    requests = TokenRequests(port, secret, _SECRET, pairs[:USERS])
    return Ours(stack.enter_context(server), requests, BareSQL(url, pairs[USERS:]))


async def _seed(url: str, issuer: str) -> tuple[str, list[Any]]:
    """The machine client's secret, and two pairs of tokens for each user."""
    resources = [ProtectedResource(**_PROTECTED)]
    config = OAuthConfig(issuer=issuer, secret_keys=[_SECRET], resources=resources)
    authority = Authority(config, database := Database(url))
    async with database.lifespan():
        await migrations.upgrade(database)
        machine = Details(
            client_name="Machine",
            token_endpoint_auth_method="client_secret_basic",
            grant_types=("client_credentials",),
        )
        _, secret = await authority.clients.add(machine, "machine")
        assistant = Details(client_name="Assistant", grant_types=("refresh_token",))
        await authority.clients.add(assistant, "assistant")
        with cheap_passwords():
            users = [await authority.users.add(f"user{n}", _SECRET) for n in range(USERS)]
        pairs = []
        for user in filter(None, users * 2):
            grant = Grant(new_id(), "assistant", user.id, RESOURCE, ("use",), now() + 60)
            await authority.store.write(insert(grants).values(grant.columns()))
            pairs.append(await authority.tokens.redeem(grant, user, refreshable=True))
        await fill_token_table(authority, database)
    return str(secret), pairs
