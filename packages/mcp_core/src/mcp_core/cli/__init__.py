"""The `mcp` commands of Litestar's CLI."""

import click


@click.group("mcp")
def mcp() -> None:
    """Inspect, call, generate and serve MCP tools."""
