from typing import Annotated

from litestar.di import NamedDependency
from msgspec import Meta
from sqlalchemy import select

from app_kit.database import Database
from mcp_core import Tool
from starter.note.models import Note
from starter.note.schemas import NoteView


class RecentNotesTool(Tool):
    """List your notes, the newest first."""

    behaviour = "read_only"

    async def call(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        limit: Annotated[int, Meta(ge=1, le=100)] = 10,
    ) -> list[NoteView]:
        newest = select(Note).where(Note.owner == user).order_by(Note.id.desc()).limit(limit)
        async with db.sessions() as session:
            return [NoteView(note.id, note.text) for note in await session.scalars(newest)]
