from litestar import Controller, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from app_kit.database import Database
from mcp_core import mcp_options, require_scopes
from starter.note.models import Note
from starter.note.schemas import NewNote, NoteView
from starter.scopes import WRITE


class NoteController(Controller):
    """Keep notes."""

    path = "/notes"
    opt = mcp_options()

    @post(guards=[require_scopes(WRITE)], opt=mcp_options(behaviour="additive"))
    async def create(
        self, db: NamedDependency[Database], user: NamedDependency[str], data: JSONBody[NewNote]
    ) -> NoteView:
        """Save a note."""
        note = Note(owner=user, text=data.text)
        async with db.write() as session:
            session.add(note)
        return NoteView(note.id, note.text)
