"""Reading from `ui_base`, and from nowhere else."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

from mcp_core.errors import DeclarationError

# Not `mimetypes`, whose answers depend on the machine.
IMAGE_TYPES = {
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}


@dataclass(frozen=True)
class Folder:
    """`ui_base`, as read for the declaration at `place`."""

    base: Path | str | None
    place: str

    def find(self, name: str) -> Path:
        if self.base is None:
            problem = f"set MCPPlugin(ui_base=...) to the folder that holds {name!r}."
            raise DeclarationError(self.place, problem)
        base = Path(self.base).resolve()
        path = (base / name).resolve()
        if Path(name).is_absolute() or not path.is_relative_to(base):
            problem = f"{name!r} must be a relative path that stays inside ui_base, {base}."
            raise DeclarationError(self.place, problem)
        if not path.is_file():
            raise DeclarationError(self.place, f"there is no file {name!r} in ui_base, {base}.")
        return path

    def text(self, name: str) -> str:
        try:
            return self.find(name).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            problem = f"{name}, line {line}, is not UTF-8. Save the file as UTF-8."
            raise DeclarationError(self.place, problem) from None

    def image(self, name: str, mime_type: str | None = None) -> tuple[str, str]:
        """The image as a `data:` URL, and its type."""
        data = self.find(name).read_bytes()
        mime_type = mime_type or IMAGE_TYPES.get(Path(name).suffix.lower())
        if mime_type is None:
            problem = f"{name!r} is not an image. Use one of {', '.join(IMAGE_TYPES)}."
            raise DeclarationError(self.place, problem)
        return f"data:{mime_type};base64,{b64encode(data).decode()}", mime_type
