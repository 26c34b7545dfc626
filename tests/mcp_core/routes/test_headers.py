"""Which headers a call can set, and which only the MCP request can."""

from typing import Annotated, Any

from litestar import Request, get
from litestar.params import (
    FromCookie,
    HeaderParameter,
)

from tests.support.routes import exposed, failure, result, tools_of
from tests.support.wire import client_of


@get()
async def tenant(
    request: Request,
    tenant: Annotated[str, HeaderParameter(name="X-Tenant")],
    host: Annotated[str, HeaderParameter(name="Host")],
    agent: Annotated[str, HeaderParameter(name="User-Agent")],
    authorization: Annotated[str, HeaderParameter(name="Authorization")],
    key: Annotated[str, HeaderParameter(name="X-API-Key")],
    session: FromCookie[str],
    role: Annotated[str | None, HeaderParameter(name="X-Role")] = None,
    version: Annotated[str | None, HeaderParameter(name="If-Match")] = None,
) -> list[Any]:
    return [tenant, host.partition(":")[0], authorization, key, session, role, version]


CREDENTIALS = {"authorization": "Basic a", "x-api-key": "k", "cookie": "session=s"}


async def test_a_required_header_is_an_argument_and_a_credential_never_is():
    async with client_of(exposed(tenant), headers=CREDENTIALS) as client:
        schema = (await tools_of(client))["tenant"].input_schema
        got = await result(client, "tenant", **{"X-Tenant": "acme", "If-Match": '"7"'})
        for name in ["Authorization", "Host", "X-API-Key", "session", "X-Role"]:
            assert "Unknown argument" in await failure(
                client, "tenant", X_Tenant="a", **{name: "x"}
            )
        assert "one line" in await failure(client, "tenant", X_Tenant="a\r\nHost: other")
    assert len(schema["properties"]) == 2
    assert got == {"result": ["acme", "127.0.0.1", "Basic a", "k", "s", None, '"7"']}


async def test_an_argument_cannot_replace_a_header_that_a_gateway_has_set():
    headers = CREDENTIALS | {"x-tenant": "acme", "x-role": "clerk"}
    async with client_of(exposed(tenant), headers=headers) as client:
        got = (await result(client, "tenant", X_Tenant="rival"))["result"]
    assert (got[0], got[5]) == ("acme", "clerk")
