"""Meeting-room bookings, as a REST API and an MCP server."""
