"""The `mcp` commands of Litestar's CLI."""

from typing import Any

import click

from app_kit.locales import TranslationError
from mcp_core.cli import calling, generate, listing, translations
from mcp_core.cli.output import divert_while_litestar_loads
from mcp_core.errors import DeclarationError

_loading = divert_while_litestar_loads(["call", "list", "stdio"])


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        _loading.close()
        try:
            return super().invoke(ctx)
        except (DeclarationError, TranslationError) as error:  # they name the place and the fix
            raise click.ClickException(str(error)) from None


@click.group(
    "mcp",
    cls=_Commands,
    commands=[
        calling.call,
        calling.stdio,
        generate.generate,
        listing.list_definitions,
        translations.translations,
    ],
)
def mcp() -> None:
    """Inspect, call, generate and serve MCP tools."""
