"""The base of every model."""

from datetime import datetime

from sqlalchemy.orm import DeclarativeBase

from app_kit.database import UTCDateTime, named_metadata


class Base(DeclarativeBase):
    metadata = named_metadata()
    type_annotation_map = {datetime: UTCDateTime}
