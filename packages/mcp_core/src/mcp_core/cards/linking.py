"""Adds what is in `ui_base` to a catalog's items."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcp_core.cards.files import Folder
from mcp_core.cards.icons import inline_icon
from mcp_core.cards.resources import CardResources
from mcp_core.catalog import Entry, Toolbox, ToolEntry
from mcp_core.config import Config

_AUDIENCES = {"both": ["model", "app"], "model": ["model"], "card": ["app"]}


def with_ui(items: Sequence[Entry | Toolbox], config: Config) -> list[Entry | Toolbox]:
    """The items with their icons inlined and their cards linked, and the cards' resources."""
    cards = CardResources()
    finished = []
    for item in items:
        options, folder = item.options, Folder(config.ui_base, item.place)
        if options.icons:
            icons = tuple(inline_icon(icon, folder) for icon in options.icons)
            item = replace(item, options=replace(options, icons=icons))
        # Every client gets this, since some hosts that show cards do not declare the extension.
        if isinstance(item, ToolEntry) and (options.ui is not None or options.visibility != "both"):
            ui: dict[str, object] = {"visibility": _AUDIENCES[options.visibility]}
            if options.ui is not None:
                ui["resourceUri"] = cards.add(options.ui, folder)
            item = replace(item, meta={**(item.meta or {}), "ui": ui})
        finished.append(item)
    return [*finished, *cards.entries]
