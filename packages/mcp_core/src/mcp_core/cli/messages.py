"""Every text of an app that a client can see, for translators."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from mcp_core.catalog import Entry, Toolbox
from mcp_core.definitions import define
from mcp_core.errors import DeclarationError
from mcp_core.server import Server
from mcp_core.toolboxes import INSTRUCTIONS

_ASKING = Path(__file__).parents[1] / "asking"


class Messages:
    """Each mapping leads from a message id to where it is used."""

    def __init__(self, servers: Iterable[Server], sources: Iterable[Path]) -> None:
        self.declared: dict[str, str] = {}
        """The app's own texts, in its default locale."""
        self.built_in: dict[str, str] = {}
        """Ours, in English."""
        self.keys: dict[str, str] = {}
        """What is looked up where nothing is declared."""
        self.templates: set[str] = set()
        """The texts that code translates itself, and may then fill in."""
        for server in servers:
            self._add_server(server)
        for source in sources:
            for text, place in _gettext_calls(source):
                self.declared.setdefault(text, place)
                self.templates.add(text)
        self.built_in |= {text: "questions to the user" for text, _ in _gettext_calls(_ASKING)}

    def _add_server(self, server: Server) -> None:
        catalog = server.catalog
        if isinstance(instructions := server.config.instructions, str) and instructions:
            self.declared.setdefault(instructions, "instructions")
        if server.has_toolboxes:
            self.built_in[INSTRUCTIONS] = "instructions"
            for toolbox in catalog.toolboxes.values():
                self._add(toolbox, self.declared, "toolbox")
        kinds: dict[str, Mapping[str, Entry]] = {
            "tool": catalog.tools,
            "resource": catalog.resources,
            "prompt": catalog.prompts,
        }
        for kind, entries in kinds.items():
            for entry in entries.values():
                self._add(entry, self.built_in if entry.is_built_in else self.declared, kind)

    def _add(self, item: Entry | Toolbox, texts: dict[str, str], kind: str) -> None:
        def record(declared: str | None, key: str) -> str | None:
            if declared:
                texts.setdefault(declared, f"{kind} {item.name}")
            elif key and texts is self.declared:
                self.keys.setdefault(key, f"{kind} {item.name}")
            return declared

        define(item, record)


def _gettext_calls(source: Path) -> Iterator[tuple[str, str]]:
    """The literal texts that a file or a package gives to `gettext`, each with its file."""
    for path in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
        code = path.read_bytes()
        try:
            nodes = ast.walk(ast.parse(code, path)) if b"gettext" in code else iter(())
        except SyntaxError as error:
            raise DeclarationError(f"{path}, line {error.lineno}", error.msg) from None
        for node in nodes:
            match node:
                case ast.Call(
                    func=ast.Name(id="gettext") | ast.Attribute(attr="gettext"),
                    args=[*_, ast.Constant(value=str(text))],
                ) if text:
                    yield text, path.relative_to(source.parent).as_posix()
