"""What a server offers. Routes and classes compile to these entries, and look alike from here."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from mcp.shared.tool_name_validation import validate_tool_name
from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate
from msgspec import Struct

from mcp_core.errors import DeclarationError
from mcp_core.options import Options
from mcp_core.results import Result
from mcp_core.schemas import Arguments, Schema

if TYPE_CHECKING:
    from mcp_core.context import RequestContext

Invoke = Callable[["RequestContext", dict[str, Any]], Awaitable[Result]]
"""Checks the arguments as the client sent them, runs the author's code, and converts its value."""
Complete = Callable[["RequestContext", str, dict[str, str]], Awaitable[Iterable[object]]]
"""Suggests values for an argument, given what is typed so far and the other arguments."""

MAX_TOOL_NAME = 64  # the protocol allows 128 and dots; the model providers allow neither


class Entry(Struct, frozen=True, kw_only=True):
    """A tool, a resource or a prompt. `visible_to` receives these."""

    name: str
    place: str
    """Where it was declared, for messages."""
    options: Options
    invoke: Invoke
    scopes: frozenset[str] = frozenset()
    toolbox: str | None = None
    meta: Mapping[str, Any] | None = None
    choices: Mapping[str, Sequence[str]] = {}
    """For completion: the values of each argument that is an enum or a literal."""
    completers: Mapping[str, Complete] = {}
    is_built_in: bool = False

    @property
    def is_root(self) -> bool:
        options = self.options
        if self.toolbox is None or options.root is not None:
            return self.toolbox is None or bool(options.root)
        return options.ui is not None or options.visibility == "card"


class ToolEntry(Entry, frozen=True, kw_only=True):
    arguments: Arguments
    output_schema: Schema | None = None


class ResourceEntry(Entry, frozen=True, kw_only=True):
    """`invoke` receives the template's variables; `ctx.params["uri"]` is the URI as asked."""

    template: UriTemplate
    variables: Mapping[str, Schema] = {}
    """Each variable's schema, which says what spellings of a URI mean the same."""
    is_listed: bool = True


class PromptArgument(Struct, frozen=True):
    name: str
    required: bool = False
    title: str | None = None
    description: str | None = None


class PromptEntry(Entry, frozen=True, kw_only=True):
    arguments: tuple[PromptArgument, ...] = ()


class Toolbox(Struct, frozen=True, kw_only=True):
    """A group of tools. `options` gives its title, description and icons."""

    name: str
    place: str
    options: Options = Options()


Named = TypeVar("Named", bound=Entry | Toolbox)


class Catalog:
    """One server's entries by name, in name order. It never changes."""

    def __init__(self, items: Iterable[Entry | Toolbox]) -> None:
        items = sorted(items, key=lambda item: item.name)
        self.tools = _by_name(items, ToolEntry)
        self.prompts = _by_name(items, PromptEntry)
        self.resources = _by_name(items, ResourceEntry)
        self.by_template = _unique(
            self.resources.values(), lambda entry: str(entry.template), "Give one another URI."
        )
        described = _by_name(items, Toolbox)
        self.toolboxes = {
            entry.toolbox: described.get(entry.toolbox) or Toolbox(name=entry.toolbox, place="")
            for entry in items
            if isinstance(entry, Entry) and entry.toolbox
        }
        for tool in self.tools.values():
            _check_tool_name(tool)

        # A URI is tried only against the templates that start as it does, the most literal first.
        self._by_prefix: dict[str, list[ResourceEntry]] = defaultdict(list)
        for entry in sorted(self.resources.values(), key=_vagueness):
            self._by_prefix[unquote(str(entry.template).partition("{")[0])].append(entry)
        self._prefix_lengths = sorted({len(prefix) for prefix in self._by_prefix}, reverse=True)

    def match(self, uri: str) -> tuple[ResourceEntry, dict[str, Any]] | None:
        """The resource that a URI names, and the values of its template's variables."""
        plain = unquote(uri)
        for length in self._prefix_lengths:
            for entry in self._by_prefix.get(plain[:length], ()):
                if (variables := entry.template.match(uri)) is not None:
                    return entry, variables
        return None


def parse_template(text: str, place: str) -> UriTemplate:
    """A resource's URI, with or without RFC 6570 variables."""
    if not re.match(r"[a-z][a-z0-9+.-]*:", text):
        raise DeclarationError(place, f"start the URI {text!r} with a scheme, such as app://.")
    try:
        return UriTemplate.parse(text)
    except InvalidUriTemplate as error:
        raise DeclarationError(place, f"{text!r} is not a URI template. {error}") from None


def _by_name(items: Iterable[object], kind: type[Named]) -> dict[str, Named]:
    of_kind = (item for item in items if isinstance(item, kind))
    return _unique(of_kind, lambda item: item.name, "Give one of them another `name`.")


def _unique(items: Iterable[Named], key: Callable[[Named], str], fix: str) -> dict[str, Named]:
    found: dict[str, Named] = {}
    for item in items:
        if (first := found.setdefault(key(item), item)) is not item:
            raise DeclarationError(item.place, f"{key(item)!r} is taken by {first.place}. {fix}")
    return found


def _check_tool_name(tool: ToolEntry) -> None:
    name = tool.name
    if len(name) > MAX_TOOL_NAME or "." in name or not validate_tool_name(name).is_valid:
        raise DeclarationError(
            tool.place,
            f"clients would refuse the tool name {name!r}. Set `name` to at most "
            f"{MAX_TOOL_NAME} ASCII letters, digits, underscores and hyphens.",
        )


def _vagueness(entry: ResourceEntry) -> tuple[int, int]:
    literal = re.sub(r"\{[^}]*\}", "", str(entry.template))
    return -len(literal), len(entry.template.variable_names)
