from litestar import Request, get
from litestar.config.csrf import CSRFConfig
from litestar.exceptions import NotAuthorizedException
from litestar.middleware import AbstractAuthenticationMiddleware

from tests.mcp_oauth.parties import refusal
from tests.mcp_oauth.server import running


class Closed(AbstractAuthenticationMiddleware):
    async def authenticate_request(self, connection):
        raise NotAuthorizedException


async def test_the_plugin_lives_beside_an_apps_own_routes_authentication_and_csrf(start):
    @get("/")
    async def home() -> str:
        return "home"

    options = {"route_handlers": [home], "middleware": [Closed], "csrf_config": CSRFConfig("s")}
    server = await start(litestar=options)
    assert await server.is_active(await (await server.register()).connect())
    assert (await server.http.get("/")).status_code == 401


async def test_a_middleware_may_read_the_body_first(start):
    def reading(app):
        async def read(scope, receive, send):
            await Request(scope, receive).body()
            await app(scope, receive, send)

        return read

    server = await start(litestar={"middleware": [reading]})
    assert await server.is_active(await (await server.register()).connect())


async def test_forms_and_registrations_each_have_their_own_size(start):
    server = await start(max_form_size=100, max_metadata_size=1000)
    app = await server.register(client_name="a" * 500)
    assert refusal(await app.post("revoke", token="a" * 100)) == (413, "invalid_request")


async def test_without_its_database_the_server_says_503_and_then_recovers(postgres):
    async with running(postgres.create_database()) as server:
        app = await server.register()
        tokens = await app.connect()
        postgres.stop()
        try:
            for _ in range(2):  # on a connection that was lost, and on one that cannot be made
                assert refusal(await app.refresh(tokens)) == (503, "temporarily_unavailable")
            assert (await server.browser.open("/oauth/account")).status_code == 503
        finally:
            postgres.start()
        assert (await app.refresh(tokens)).status_code == 200
