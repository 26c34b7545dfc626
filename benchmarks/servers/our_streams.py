"""Moorage, with a resource to subscribe to and a route that changes it."""

import os

from litestar import Litestar, post

from benchmarks.servers import issuer
from benchmarks.servers.work import arguments, serve
from mcp_core import MCPPlugin, Resource, notify, self_published


class Room(Resource):
    uri = "app://rooms/{id}"
    subscribe = True

    async def read(self, id: int) -> dict[str, int]:
        return {"id": id}


@post("/change")
async def change() -> None:
    notify("app://rooms/0")


port, shape = arguments()
auth, lifespans = issuer.protection(shape.verifier, os.environ)
plugin = MCPPlugin(name="bench", auth=auth, primitives=[Room], watchers=[self_published(Room.uri)])
serve(Litestar([change], plugins=[plugin], lifespan=lifespans, logging_config=None), port)
