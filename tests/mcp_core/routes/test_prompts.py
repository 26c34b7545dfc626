"""`@prompt()` methods have their controller's guards and dependencies, and no URL."""

import enum

import pytest
from litestar import Controller
from litestar.di import NamedDependency, Provide
from litestar.exceptions import PermissionDeniedException
from litestar.params import FromQuery
from litestar.response import Redirect
from mcp import MCPError
from mcp_types import ImageContent, PromptReference

from mcp_core import PromptMessage, mcp_options, prompt
from tests.support.routes import catalog_of
from tests.support.wire import both_eras, client_of, http_of, mcp_app


class Tone(enum.Enum):
    BRIEF = "brief"
    BLUNT = "blunt"
    WARM = "warm"


async def rooms() -> dict[int, str]:
    return {1: "Attic", 12: "Barn"}


def staff_only(connection, _):
    if connection.headers.get("x-api-key") == "guest":
        raise PermissionDeniedException("Staff only")


async def room_ids(typed: str, rooms: NamedDependency[dict[int, str]]) -> list[int]:
    return [key for key in rooms if str(key).startswith(typed)]


class RoomController(Controller):
    path = "/rooms"
    guards = [staff_only]
    dependencies = {"rooms": Provide(rooms)}

    @prompt(title="Summary", complete={"room_id": room_ids})
    async def summarise(
        self,
        rooms: NamedDependency[dict[int, str]],
        room_id: FromQuery[int],
        tone: FromQuery[Tone] = Tone.BRIEF,
    ) -> str:
        """Summarise a room's day.

        Args:
            room_id: The room's number.
        """
        return f"Summarise {rooms[room_id]}, {tone.value}."

    @prompt(name="tour", sync_to_thread=True)
    def show_around(self) -> list[PromptMessage]:
        picture = ImageContent(data="AA==", mime_type="image/png")
        return [PromptMessage("user", picture), PromptMessage("assistant", "A barn.")]


@both_eras
async def test_a_prompt_is_listed_and_gives_text_or_messages(mode):
    async with client_of(mcp_app(RoomController), mode=mode) as client:
        summary, _ = (await client.list_prompts()).prompts
        text = await client.get_prompt("room_summarise", {"room_id": "12", "tone": ""})
        tour = await client.get_prompt("tour")
        assert (await client.list_tools()).tools == []
    assert (summary.title, summary.description) == ("Summary", "Summarise a room's day.")
    assert [(each.name, each.required, each.description) for each in summary.arguments] == [
        ("room_id", True, "The room's number."),
        ("tone", False, None),
    ]
    assert text.messages[0].content.text == "Summarise Barn, brief."
    assert [(each.role, each.content.type) for each in tour.messages] == [
        ("user", "image"),
        ("assistant", "text"),
    ]


@pytest.mark.parametrize(
    ("room_id", "key", "code", "said"),
    [
        ("attic", "staff", -32602, "room_id"),
        ("1", "guest", -32602, "Staff only"),
        ("2", "staff", -32603, "Reference"),
    ],
)
async def test_a_prompt_fails_as_a_route_does(room_id, key, code, said):
    async with client_of(mcp_app(RoomController), headers={"x-api-key": key}) as client:
        with pytest.raises(MCPError, match=said) as caught:
            await client.get_prompt("room_summarise", {"room_id": room_id})
    assert caught.value.code == code


async def test_middleware_that_answers_in_its_place_refuses_a_prompt():
    class Walled(RoomController):
        middleware = [lambda app: Redirect("/login").to_asgi_response(None, None)]

    async with client_of(mcp_app(Walled)) as client:
        with pytest.raises(MCPError, match="403"):
            await client.get_prompt("tour")


async def test_arguments_are_completed_from_an_enum_and_from_a_function():
    reference = PromptReference(name="room_summarise")
    async with client_of(mcp_app(RoomController)) as client:
        tones = await client.complete(reference, {"name": "tone", "value": "b"})
        ids = await client.complete(reference, {"name": "room_id", "value": "1"})
    assert tones.completion.values == ["brief", "blunt"]
    assert ids.completion.values == ["1", "12"]


async def test_a_prompt_cannot_be_reached_over_http():
    app = mcp_app(RoomController)
    paths = [route.path for route in app.routes if route.path.startswith("/rooms")]
    async with http_of(app) as http:
        for path in paths:
            for method in ("GET", "OPTIONS"):
                assert (await http.request(method, f"{path}?room_id=1")).status_code == 404
    assert len(paths) == 2
    assert not app.openapi_schema.paths


def test_a_hidden_controller_hides_its_prompts():
    class Hidden(RoomController):
        opt = mcp_options(hide=True)

    assert catalog_of(mcp_app(Hidden)).prompts == {}
