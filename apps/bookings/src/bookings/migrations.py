"""The app's migrations. Import each module of models here, so that `make migration` sees it."""

from pathlib import Path

import bookings.booking.models
import bookings.room.models  # noqa: F401
from app_kit.migrations import Migrations
from bookings.tables import Base

migrations = Migrations(Path(__file__).with_name("versions"), Base.metadata, "bookings_version")
