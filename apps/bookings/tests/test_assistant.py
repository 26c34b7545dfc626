"""The app as an assistant meets it, through the official client."""

import json

import pytest
from mcp import MCPError
from mcp_types import ElicitResult, PromptReference

from apps.bookings.tests.running import DAY, PARIS, meeting
from bookings.scopes import READ
from tests.support.wire import both_eras, http_client, request

FRENCH = {"accept-language": "fr-CA,fr;q=0.9,en;q=0.8"}


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def answering(action, asked):
    async def answer(context, params):
        asked.append(params.message)
        return ElicitResult(
            action=action, content={"confirm": True} if action == "accept" else None
        )

    return answer


@both_eras
async def test_an_assistant_finds_books_reads_moves_and_cancels(site, mode):
    async with site.mcp(mode=mode) as client:
        when = {"start": f"{DAY}T10:00", "minutes": 60, "time_zone": PARIS}
        room = (await call(client, "room_search", **when, seats=5, building_id=1))["items"][0]
        booking = await call(client, "booking_create", data=meeting(room_id=room["id"]))
        assert booking["room"]["name"] == "Ketch"
        [content] = (await client.read_resource(f"app://bookings/{booking['id']}")).contents
        assert json.loads(content.text) == booking

        [best, *_] = (await call(client, "search_tools", query="move a booking"))["tools"]
        arguments = {"booking_id": booking["id"], "data": when | {"start": f"{DAY}T15:00"}}
        moved = await call(client, best["call_with"], name=best["name"], arguments=arguments)
        assert moved["start"] == f"{DAY}T15:00:00+02:00"

        await call(client, "booking_cancel", booking_id=booking["id"])
        assert (await call(client, "call_read_only", name="booking_list"))["items"] == []


async def test_the_everyday_tools_are_listed_and_the_rest_are_in_toolboxes(site):
    async with site.mcp() as client:
        listed = {tool.name for tool in (await client.list_tools()).tools}
        toolboxes = (await call(client, "list_toolboxes"))["toolboxes"]
    assert {"list_buildings", "room_search", "booking_create", "schedule_building"} < listed
    assert "booking_move" not in listed
    assert [each["name"] for each in toolboxes] == ["booking", "room", "schedule"]


async def test_a_refusal_tells_the_model_what_to_do(site, bob):
    await bob.post("/bookings", json=meeting())
    async with site.mcp() as client:
        result = await client.call_tool("booking_create", {"data": meeting()})
    assert result.is_error
    assert "Choose another time or room" in result.content[0].text


async def test_the_booking_of_another_is_no_resource(site, bob):
    booking = (await bob.post("/bookings", json=meeting())).json()
    async with site.mcp() as client:
        with pytest.raises(MCPError, match="You have no booking"):
            await client.read_resource(f"app://bookings/{booking['id']}")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("booking_create", {"data": meeting()}),
        ("book_slot", {"slot": meeting()}),
        ("call_tool", {"name": "booking_cancel", "arguments": {"booking_id": 1}}),
    ],
)
async def test_a_reader_who_tries_a_change_is_asked_to_step_up(site, name, arguments):
    params = {"name": name, "arguments": arguments}
    sent = request("tools/call", params, headers=site.token("/mcp", scope=READ))
    async with http_client() as http:
        response = await http.post(f"{site.url}/mcp", **sent)
    assert response.status_code == 403
    assert 'scope="bookings:read bookings:write"' in response.headers["www-authenticate"]


@both_eras
@pytest.mark.parametrize(("action", "status"), [("accept", 404), ("decline", 200)])
async def test_a_cancellation_waits_for_the_users_yes(site, ada, mode, action, status):
    booking = (await ada.post("/bookings", json=meeting(title="{room} & co"))).json()
    asked = []
    async with site.mcp(mode=mode, elicitation_callback=answering(action, asked)) as client:
        result = await client.call_tool("booking_cancel", {"booking_id": booking["id"]})
    assert asked == [f"Cancel “{{room}} & co” in Dinghy on {DAY} 10:00 (Europe/Paris)?"]
    assert result.is_error == (action == "decline")
    assert (await ada.get(f"/bookings/{booking['id']}")).status_code == status


async def test_the_prompt_completes_a_buildings_name(site):
    async with site.mcp() as client:
        prompt = PromptReference(type="ref/prompt", name="plan_meeting")
        offered = await client.complete(prompt, {"name": "building", "value": "pi"})
        assert offered.completion.values == ["Pier Nine"]
        arguments = {"building": "Pier Nine", "people": "6", "when": "on Friday"}
        [message] = (await client.get_prompt("plan_meeting", arguments)).messages
    assert message.content.text.startswith("I need a room for 6 in Pier Nine, on Friday.")


async def test_a_french_client_is_spoken_to_in_french(site, ada):
    booking = (await ada.post("/bookings", json=meeting())).json()
    asked = []
    async with site.mcp(headers=FRENCH, elicitation_callback=answering("decline", asked)) as client:
        assert client.instructions.startswith("Trouvez et réservez")
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["booking_create"].title == "Réserver une salle"
        assert (
            "fuseau" in tools["room_search"].input_schema["properties"]["time_zone"]["description"]
        )
        [rules] = (await client.read_resource("app://house-rules")).contents
        assert rules.text.startswith("Une réservation dure de 5 à 720 minutes")
        await client.call_tool("booking_cancel", {"booking_id": booking["id"]})
    assert asked[0].startswith("Annuler")


async def test_a_front_desk_knows_only_its_building_and_its_time(site):
    async with site.mcp(path="/api/buildings/2/mcp") as desk:
        assert [tool.name for tool in (await desk.list_tools()).tools] == ["book", "search"]
        when = {"start": f"{DAY}T10:00", "minutes": 60}
        rooms = (await call(desk, "search", **when))["items"]
        assert [room["name"] for room in rooms] == ["Kayak", "Tug", "Ferry"]
        wanted = when | {"title": "Planning", "room_id": rooms[0]["id"]}
        assert (await call(desk, "book", data=wanted))["start"] == f"{DAY}T10:00:00-04:00"
        assert (await desk.call_tool("book", {"data": wanted | {"room_id": 1}})).is_error
        assert (await desk.call_tool("search", when | {"building_id": 1})).is_error
