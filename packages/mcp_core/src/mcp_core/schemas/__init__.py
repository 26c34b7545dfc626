"""JSON Schema, as it is enforced here and as it is published to clients."""

from mcp_core.schemas.arguments import Arguments, name_unknown
from mcp_core.schemas.portable import portable
from mcp_core.schemas.walk import Schema, inline_refs, map_subschemas

__all__ = ["Arguments", "Schema", "inline_refs", "map_subschemas", "name_unknown", "portable"]
