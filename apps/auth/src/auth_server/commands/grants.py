"""`grants`: what apps were allowed."""

import click

from auth_server.commands.running import moment, print_table, with_authority
from mcp_oauth import Authority, RefusedError

_user = click.option("--user", help="Only this user's, by name or id.")
_client = click.option("--client", help="Only this client's, by id.")


@click.group()
def grants() -> None:
    """See and revoke what apps were allowed."""


@grants.command("list")
@_user
@_client
@with_authority
async def list_grants(authority: Authority, user: str | None, client: str | None) -> None:
    """List the grants that have a live token."""
    user_id = None if user is None else await authority.users.id_of(user)
    print_table(
        ["ID", "USER", "CLIENT", "AUDIENCE", "SCOPES", "SINCE"],
        (
            (
                row.id,
                row.name or row.user_id,
                row.details["client_name"],
                row.audience,
                row.scope,
                moment(row.redeemed_at),
            )
            for row in await authority.grants.connected(user_id=user_id, client_id=client)
        ),
    )


@grants.command()
@click.argument("grant_id", required=False)
@_user
@_client
@with_authority
async def revoke(
    authority: Authority, grant_id: str | None, user: str | None, client: str | None
) -> None:
    """End one grant, or all of a user's or a client's, with their tokens."""
    if not (grant_id or user or client):
        raise click.UsageError("Give a grant's id, --user or --client.")
    user_id = None if user is None else await authority.users.id_of(user)
    count = await authority.grants.revoke(
        "operator", grant_id=grant_id, user_id=user_id, client_id=client
    )
    if grant_id and not count:
        raise RefusedError(f"There is no live grant {grant_id}.")
    click.echo(f"Grants revoked: {count}.")
