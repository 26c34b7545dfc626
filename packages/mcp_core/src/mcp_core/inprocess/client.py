"""The official client, connected to an app in this process."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import anyio
from mcp import Client
from mcp.shared.message import SessionMessage

from mcp_core.inprocess.lifespan import running
from mcp_core.inprocess.relay import relay
from mcp_core.inprocess.target import Target


@asynccontextmanager
async def connect(
    target: Target, *, lifespan: bool = True, **options: Any
) -> AsyncIterator[Client]:
    """`options` are those of the SDK's `Client`. With `lifespan`, the app is started too."""
    options.setdefault("cache", None)
    try:
        async with (
            running(target.app) if lifespan else nullcontext(),
            Client(_transport(target), **options) as client,
        ):
            yield client
    except BaseExceptionGroup as group:  # the SDK's task groups wrap even a failed assertion
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
            error = error.exceptions[0]
    else:
        return
    raise error


@asynccontextmanager
async def _transport(target: Target) -> AsyncIterator[Any]:
    to_server, from_client = anyio.create_memory_object_stream[SessionMessage](math.inf)
    to_client, from_server = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)

    async def serve() -> None:
        with from_client, to_client:
            await relay(target, from_client, to_client.send, grace=0)

    server = asyncio.create_task(serve())
    try:
        with from_server, to_server:
            yield from_server, to_server
    finally:
        await server
