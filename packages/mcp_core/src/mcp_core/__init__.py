"""Litestar routes and plain classes, served over MCP."""
