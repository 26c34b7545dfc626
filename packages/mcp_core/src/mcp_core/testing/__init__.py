"""Testing tools, resources and prompts through the real endpoint, with no socket and no login."""

from mcp_core.testing.classes import call_tool, get_prompt, read_resource
from mcp_core.testing.client import AppClient, mcp_client
from mcp_core.testing.outcome import Outcome

__all__ = ["AppClient", "Outcome", "call_tool", "get_prompt", "mcp_client", "read_resource"]
