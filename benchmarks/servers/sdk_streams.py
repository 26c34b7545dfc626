"""The Python SDK's low-level server, since `MCPServer` stops at 1,024 streams."""

from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.servers.work import arguments, serve


async def change(request: Request) -> Response:
    await bus.publish(ResourceUpdated("app://rooms/0"))
    return Response(status_code=201)


port, _ = arguments()
bus = InMemorySubscriptionBus()
server = Server("bench", on_subscriptions_listen=ListenHandler(bus, max_subscriptions=20_000))
routes = [Route("/change", change, methods=["POST"])]
serve(server.streamable_http_app(stateless_http=True, custom_starlette_routes=routes), port)
