"""Plain classes as tools, resources and prompts."""

from mcp_core.classes.base import Prompt, Resource, Tool
from mcp_core.classes.declared import Argument, argument, arguments_from
from mcp_core.classes.entries import compile_classes as compile_classes
from mcp_core.classes.rescue import rescue_from

__all__ = ["Argument", "Prompt", "Resource", "Tool", "argument", "arguments_from", "rescue_from"]
