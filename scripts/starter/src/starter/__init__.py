"""Starter: a REST API, and an MCP server over the same routes."""
