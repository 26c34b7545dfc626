"""Two buildings, their rooms, and a week of other people's meetings."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import click
from sqlalchemy import select

from app_kit.commands import current, with_database
from app_kit.database import Database
from app_kit.settings import load_settings
from bookings.booking.models import Booking
from bookings.room.models import Building, Room

_BUILDINGS = {
    ("Canal House", "Europe/Paris"): {"Dinghy": 2, "Sloop": 4, "Ketch": 8, "Schooner": 14},
    ("Pier Nine", "America/New_York"): {"Kayak": 3, "Tug": 6, "Ferry": 20},
}


async def load_demo(database: Database) -> bool:
    """Fill a database that has no buildings, and say whether it had none."""
    async with database.write() as session:
        if await session.scalar(select(Building.id).limit(1)):
            return False
        for (name, time_zone), rooms in _BUILDINGS.items():
            building = Building(name=name, time_zone=time_zone)
            for room_name, seats in rooms.items():
                room = Room(building=building, name=room_name, seats=seats)
                session.add_all([room, *_meetings(room)])
    return True


def _meetings(room: Room) -> Iterator[Booking]:
    chance = random.Random(room.name)
    zone = ZoneInfo(room.building.time_zone)
    today = datetime.now(zone).date()
    for days in range(7):
        for hour in chance.sample([9, 11, 14, 16], k=2):
            start = datetime.combine(today + timedelta(days), time(hour), zone).astimezone(UTC)
            end = start + timedelta(minutes=chance.choice([60, 90, 120]))
            yield Booking(room=room, owner="demo:team", title="Sync", starts_at=start, ends_at=end)


@click.command()
def demo() -> None:
    """Load the demo data into an empty database."""
    settings = load_settings(current().settings)
    with_database(settings, current().check_migrated)
    loaded = with_database(settings, load_demo)
    click.echo("Loaded the demo data." if loaded else "The database already has data.")
