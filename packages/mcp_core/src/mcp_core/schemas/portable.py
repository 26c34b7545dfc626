"""The form of an input schema that every common client accepts."""

from mcp_core.schemas.walk import Schema


def portable(schema: Schema) -> Schema:
    """What to publish for `schema`."""
    return schema
