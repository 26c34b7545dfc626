"""The MCP server and the authorization server in one process."""
