"""Toolboxes keep a large catalog out of the model's context until it is needed."""

from mcp_core.toolboxes.tools import INSTRUCTIONS, toolbox_tools

__all__ = ["INSTRUCTIONS", "toolbox_tools"]
