"""The timeline, in Chromium under the official AppBridge and the default CSP."""

import re
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from apps.bookings.tests.running import AUTUMN, DAY, meeting
from bookings.scopes import READ, WRITE
from tests.support.card_host import chromium, show_card

pytestmark = [pytest.mark.browser, pytest.mark.node]


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture
def timeline(browser, site):
    @asynccontextmanager
    async def show(arguments=None, scope=WRITE, **host):
        arguments = {"building_id": 1, "day": DAY} | (arguments or {})
        async with (
            site.mcp(scope=scope) as client,
            show_card(browser, client, "schedule_building", arguments, **host) as shown,
        ):
            yield shown
            assert shown.errors == []

    return show


def slot(card, starting):
    return card.get_by_role("radio", name=re.compile(f"^{starting}"))


async def test_the_card_shows_a_real_day_and_makes_a_real_booking(timeline, ada, bob):
    await bob.post("/bookings", json=meeting(f"{DAY}T12:00", title="Private", room_id=2))
    title = "<img src=x onerror=alert(1)>"
    async with timeline() as shown:
        card = shown.card
        await expect(card.get_by_role("heading")).to_have_text(re.compile("Tuesday,? 12 May 2099"))
        await expect(slot(card, "Sloop, 12:30")).to_be_disabled()
        assert "Private" not in await card.locator("body").inner_html()

        await slot(card, "Sloop, 10:30").check()
        await expect(card.get_by_role("option")).to_have_text(["30 min", "1 h", "1.5 h"])
        await card.get_by_label("Length").select_option("90")
        await card.get_by_label("What is it for?").fill(title)
        await card.get_by_role("button", name="Book").dblclick()
        await expect(card.get_by_role("status")).to_contain_text("Booked")
        await expect(card.locator(".bar.mine")).to_have_text(title)
        await card.get_by_role("button", name="Next day").click()
        await expect(card.get_by_role("heading")).to_contain_text("13 May")

    [booking] = (await ada.get("/bookings")).json()["items"]
    assert (booking["title"], booking["room"]["name"]) == (title, "Sloop")
    assert (booking["start"], booking["end"]) == (f"{DAY}T10:30:00+02:00", f"{DAY}T12:00:00+02:00")
    [told] = shown.told_model
    assert f'"id":{booking["id"]}' in told["content"][0]["text"]


async def test_a_slot_taken_meanwhile_is_refused_and_then_shown_as_taken(timeline, bob):
    async with timeline() as shown:
        await slot(shown.card, "Dinghy, 10:00").check()
        await bob.post("/bookings", json=meeting())
        await shown.card.get_by_label("What is it for?").press("Enter")
        await expect(shown.card.get_by_role("status")).to_contain_text("Dinghy is taken")
        await expect(slot(shown.card, "Dinghy, 10:00")).to_be_disabled()


async def test_where_a_host_does_not_step_up_the_card_hands_over_to_the_assistant(timeline):
    async with timeline(scope=READ) as shown:
        await slot(shown.card, "Dinghy, 10:00").check()
        await shown.card.get_by_role("button", name="Book").click()
        await expect(shown.card.get_by_role("status")).to_contain_text("may need your permission")
        await shown.card.get_by_role("button", name="Ask the assistant").click()
        await expect(shown.card.get_by_role("status")).to_be_hidden()
    [message] = shown.told_model
    assert message["role"] == "user"
    assert f'"start":"{DAY}T10:00+02:00"' in message["content"][0]["text"]


async def test_the_night_when_the_clocks_go_back_can_be_booked_in_french(timeline, ada):
    async with timeline({"day": AUTUMN}, locale="fr-FR") as shown:
        await shown.card.get_by_label("Toutes les heures").check()
        await expect(slot(shown.card, "Dinghy")).to_have_count(50)
        await slot(shown.card, "Dinghy, 02:00").last.check()
        await shown.card.get_by_role("button", name="Réserver").click()
        await expect(shown.card.get_by_role("status")).to_contain_text("Réservé")
    [booking] = (await ada.get("/bookings")).json()["items"]
    assert (booking["title"], booking["start"]) == ("Réunion", f"{AUTUMN}T02:00:00+01:00")


async def test_the_card_shows_a_tools_error(timeline):
    async with timeline({"building_id": 9}) as shown:
        await expect(shown.card.get_by_role("status")).to_contain_text("There is no building 9")
