"""Cards (MCP Apps) and icons: the files in `ui_base`."""

from mcp_core.cards.linking import with_ui

__all__ = ["with_ui"]
