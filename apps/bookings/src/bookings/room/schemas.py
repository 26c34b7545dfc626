from typing import Self

from msgspec import Struct

from bookings.room.models import Building, Room


class BuildingView(Struct):
    id: int
    name: str
    time_zone: str

    @classmethod
    def of(cls, building: Building) -> Self:
        return cls(building.id, building.name, building.time_zone)


class RoomView(Struct):
    id: int
    name: str
    seats: int
    building: BuildingView

    @classmethod
    def of(cls, room: Room) -> Self:
        return cls(room.id, room.name, room.seats, BuildingView.of(room.building))
