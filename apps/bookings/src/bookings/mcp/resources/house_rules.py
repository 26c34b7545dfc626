from bookings.booking.models import MAX_MINUTES, MIN_MINUTES
from mcp_core import Resource


class HouseRulesResource(Resource):
    """What can be booked, and who sees it."""

    uri = "app://house-rules"
    title = "House rules"
    cache_ttl = 3600

    async def read(self) -> str:
        return self.ctx.gettext(
            "A booking lasts from {shortest} to {longest} minutes, and may start as another ends. "
            "Others see only that the room is taken. Only its owner can move or cancel it."
        ).format(shortest=MIN_MINUTES, longest=MAX_MINUTES)
