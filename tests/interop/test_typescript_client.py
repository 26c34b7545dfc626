import json

import pytest
from litestar import Litestar, get

from tests.interop.node import node, talking_to
from tests.interop.notes import PASSWORD, READ, WRITE, deployed
from tests.support.servers import serve
from tests.support.signin import Person
from tests.support.wire import MODERN

pytestmark = pytest.mark.node


@get("/callback")
async def callback() -> str:
    return "Signed in."


@pytest.mark.parametrize(("mode", "revision"), [("auto", MODERN), ("legacy", "2025-11-25")])
@pytest.mark.parametrize("place", [{}, {"check": "introspection", "stripped": "/notes"}], ids=str)
async def test_the_client_signs_in_refreshes_and_steps_up(tmp_path, place, mode, revision):
    ada = Person("ada", PASSWORD)
    async with (
        deployed(tmp_path, **place) as notes,
        serve(Litestar([callback], logging_config=None)) as own,
        talking_to(node("sign-in.mjs", notes.url, mode, f"{own}/callback")) as client,
    ):
        while "visit" in (message := json.loads(await client.stdout.readline())):
            page = await ada.visit(message["visit"])
            client.stdin.write(f"{page.url}\n".encode())
    report = message["report"]
    reader = {"user": report["signedIn"]["user"], "scopes": [READ]}
    assert report == {
        "revision": revision,
        "signedIn": reader,
        "refreshed": reader,
        "rotated": True,
        "steppedUp": reader | {"scopes": [READ, WRITE]},
    }
    assert [asked["resource"] for asked in ada.authorizations] == [notes.url] * 2
