"""`keys`: the keys that sign access tokens."""

from typing import get_args

import click

from auth_server.commands.running import moment, print_table, with_authority
from mcp_oauth import Authority
from mcp_oauth.keys import NOTICE, Algorithm


@click.group()
def keys() -> None:
    """See and rotate the keys that sign tokens."""


@keys.command("list")
@with_authority
async def list_keys(authority: Authority) -> None:
    """List the published keys."""
    rows = await authority.keys.published()
    signing = authority.keys.signing(rows).generation
    print_table(
        ["KID", "ALGORITHM", "STATE", "SIGNS FROM", "PUBLISHED UNTIL"],
        (
            (
                row.public_jwk["kid"],
                row.public_jwk["alg"],
                _state(row.generation, signing),
                moment(row.signs_from),
                moment(row.expires_at),
            )
            for row in rows
        ),
    )


@keys.command()
@click.option(
    "--algorithm", type=click.Choice(get_args(Algorithm)), help="By default, the current key's."
)
@click.option(
    "--now",
    is_flag=True,
    help="For a leaked or lost key: destroy the old keys, and end every access token.",
)
@with_authority
async def rotate(authority: Authority, algorithm: Algorithm | None, now: bool) -> None:
    """Bring in a new key. Nobody is signed out, and no server needs a restart."""
    await authority.keys.rotate(algorithm, at_once=now)
    click.echo("The new key signs now." if now else f"The new key signs in {NOTICE // 60} minutes.")


def _state(generation: int, signing: int) -> str:
    if generation == signing:
        return "signing"
    return "next" if generation > signing else "retired"
