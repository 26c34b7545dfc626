"""`tokens`: access tokens for scripts."""

import click

from auth_server.commands.running import with_authority
from mcp_oauth import Authority
from mcp_oauth.purge import purge


@click.group()
def tokens() -> None:
    """Issue tokens for scripts, and purge expired ones."""


@tokens.command()
@click.argument("name")
@click.option("--scope", multiple=True, help="By default, all that the user may have.")
@click.option("--resource", metavar="URL", help="The audience. By default, the first resource.")
@click.option("--expires-in", type=int, metavar="SECONDS", help="By default, as for any token.")
@with_authority
async def issue(
    authority: Authority,
    name: str,
    scope: tuple[str, ...],
    resource: str | None,
    expires_in: int | None,
) -> None:
    """Print one access token for a user."""
    scopes = " ".join(scope).split() if scope else None
    click.echo(await authority.issue_token(name, scopes, resource, expires_in))


@tokens.command("purge")
@with_authority
async def purge_expired(authority: Authority) -> None:
    """Delete expired rows now. A running server does this by itself."""
    click.echo(f"Rows deleted: {await purge(authority.store)}.")
