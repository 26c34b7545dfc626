"""A class needs no server or login to be tested: `mcp_core.testing` runs the real path."""

from datetime import datetime

from apps.bookings.tests.running import DAY, meeting
from bookings.mcp.resources.house_rules import HouseRulesResource
from bookings.mcp.tools.book_slot import BookSlotTool
from bookings.mcp.tools.list_buildings import ListBuildingsTool
from bookings.scopes import WRITE
from mcp_core.testing import call_tool, read_resource


async def test_buildings_come_with_their_local_time(site):
    result = await call_tool(ListBuildingsTool, {}, dependencies={"db": site.database})
    paris, new_york = result.structured_content["result"]
    assert (paris["name"], new_york["time_zone"]) == ("Canal House", "America/New_York")
    assert paris["now"] != new_york["now"]
    assert datetime.fromisoformat(paris["now"]) == datetime.fromisoformat(new_york["now"])


async def test_a_slot_is_booked_and_comes_back_on_its_timeline(site):
    given = {"db": site.database, "user": "ada"}
    result = await call_tool(
        BookSlotTool, {"slot": meeting()}, dependencies=given, user="ada", scopes=[WRITE]
    )
    booking, schedule = result.structured_content.values()
    assert schedule["day"] == DAY
    assert [busy["booking_id"] for busy in schedule["rooms"][0]["busy"]] == [booking["id"]]


async def test_the_house_rules_give_the_limits():
    assert "from 5 to 720 minutes" in (await read_resource(HouseRulesResource)).text
