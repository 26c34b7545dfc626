"""One MCP server for each building, at /api/buildings/<id>/mcp."""
