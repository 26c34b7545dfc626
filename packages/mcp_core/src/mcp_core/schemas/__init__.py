"""JSON Schema, as it is enforced here and as it is published to clients."""

from mcp_core.schemas.arguments import Arguments
from mcp_core.schemas.inlining import inline_refs
from mcp_core.schemas.problems import name_unknown
from mcp_core.schemas.typed import object_schema
from mcp_core.schemas.walk import Schema, choices_in, is_deeper, map_subschemas

__all__ = [
    "Arguments",
    "Schema",
    "choices_in",
    "inline_refs",
    "is_deeper",
    "map_subschemas",
    "name_unknown",
    "object_schema",
]
