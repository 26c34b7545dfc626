"""Names that strangers choose, made fit to store and to show."""

import unicodedata


def display_name(name: str, limit: int = 100) -> str:
    """One line, without the invisible characters that could reorder or hide the text around it."""
    line = " ".join(name.split())
    visible = "".join(char for char in line if char.isprintable()).strip()
    return visible if len(visible) <= limit else f"{visible[: limit - 1]}…"


def login_name(name: str) -> str:
    """The one spelling that `Ada`, `ada ` and `ADA` share."""
    return unicodedata.normalize("NFKC", name).casefold().strip()
