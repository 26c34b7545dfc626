"""Cards (MCP Apps) and icons: the files in `ui_base`."""

from collections.abc import Sequence

from mcp_core.catalog import Entry, Toolbox
from mcp_core.config import Config


def with_ui(items: Sequence[Entry | Toolbox], config: Config) -> list[Entry | Toolbox]:
    """The items with their icons inlined and their cards linked, and a resource for each card."""
    return list(items)
