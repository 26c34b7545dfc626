"""The app's migrations. Import each module of models here, so that `make migration` sees it."""

from pathlib import Path

import starter.note.models  # noqa: F401
from app_kit.migrations import Migrations
from starter.tables import Base

migrations = Migrations(Path(__file__).with_name("versions"), Base.metadata, "starter_version")
