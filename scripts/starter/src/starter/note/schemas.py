from typing import Annotated

from msgspec import Meta, Struct


class NewNote(Struct):
    # PostgreSQL cannot store a NUL.
    text: Annotated[str, Meta(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]


class NoteView(Struct):
    id: int
    text: str
