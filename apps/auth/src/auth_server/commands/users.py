"""`users`: the people who can sign in."""

import click

from auth_server.commands.running import known_scopes, print_table, with_authority
from mcp_oauth import Authority, RefusedError

_password_stdin = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input, and ask nothing."
)


@click.group()
def users() -> None:
    """Manage the people who can sign in. NAME can also be a user's id."""


@users.command()
@click.argument("name")
@_password_stdin
@click.option("--scope", multiple=True, help="Allow only these scopes. By default, all.")
@click.option("--if-missing", is_flag=True, help="If the user exists, change nothing and succeed.")
@with_authority
async def add(
    authority: Authority, name: str, password_stdin: bool, scope: tuple[str, ...], if_missing: bool
) -> None:
    """Add a user."""
    scopes = known_scopes(authority, scope)
    if await authority.users.add(name, _read_password(password_stdin), scopes):
        click.echo(f"Added {name}.")
    elif if_missing:
        click.echo(f"{name} exists already.")
    else:
        raise RefusedError(f"There is already a user {name}.")


@users.command("list")
@with_authority
async def list_users(authority: Authority) -> None:
    """List the users."""
    print_table(
        ["ID", "NAME", "SIGNS IN WITH", "STATE", "SCOPES"],
        (
            (
                row.id,
                row.name,
                row.issuer or "password",
                "disabled" if row.disabled else "active",
                "all" if row.scope is None else row.scope,
            )
            for row in await authority.users.all()
        ),
    )


@users.command()
@click.argument("name")
@_password_stdin
@with_authority
async def set_password(authority: Authority, name: str, password_stdin: bool) -> None:
    """Set a user's password, and sign out their browsers and apps."""
    user_id = await authority.users.id_of(name)
    await authority.users.set_password(user_id, _read_password(password_stdin))
    click.echo(f"Changed the password of {name}.")


@users.command()
@click.argument("name")
@click.argument("scopes", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Allow every scope, later ones too.")
@with_authority
async def set_scopes(authority: Authority, name: str, scopes: tuple[str, ...], every: bool) -> None:
    """Set all that a user may be granted. Tokens that hold more stop working."""
    if bool(scopes) == every:
        raise click.UsageError("Give either scopes or --all.")
    user_id = await authority.users.id_of(name)
    await authority.users.set_scopes(user_id, known_scopes(authority, scopes))
    click.echo(f"{name} may have {', '.join(scopes) or 'every scope'}.")


@users.command()
@click.argument("name")
@with_authority
async def disable(authority: Authority, name: str) -> None:
    """Sign a user out everywhere, and keep them out."""
    await authority.users.disable(await authority.users.id_of(name))
    click.echo(f"Disabled {name}.")


@users.command()
@click.argument("name")
@with_authority
async def enable(authority: Authority, name: str) -> None:
    """Let a disabled user sign in again."""
    await authority.users.enable(await authority.users.id_of(name))
    click.echo(f"Enabled {name}.")


@users.command()
@click.argument("name")
@click.confirmation_option(prompt="A new user of that name will have another id. Remove?")
@with_authority
async def remove(authority: Authority, name: str) -> None:
    """Delete a user. To keep a provider's user out, disable them instead."""
    await authority.users.remove(await authority.users.id_of(name))
    click.echo(f"Removed {name}.")


def _read_password(from_stdin: bool) -> str:
    if not from_stdin:
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    try:
        with click.open_file("-", "rb") as stdin:
            return str(stdin.read().decode("utf-8-sig").rstrip("\r\n"))
    except UnicodeDecodeError:
        raise RefusedError("The password on standard input is not UTF-8 text.") from None
