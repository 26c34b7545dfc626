"""`clients`: the apps that can ask for tokens."""

import asyncio
from pathlib import Path

import click
import msgspec
from authlib.oauth2 import OAuth2Error

from auth_server.commands.running import known_scopes, print_table, with_authority
from mcp_oauth import Authority, RefusedError
from mcp_oauth.clients import metadata, redirects
from mcp_oauth.clients.client import Details
from mcp_oauth.clients.fetch import FetchError
from mcp_oauth.clients.registry import is_document_url
from mcp_oauth.names import display_name

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def clients() -> None:
    """Manage the apps that can ask for tokens."""


@clients.command()
@click.argument("name")
@click.option("--id", "client_id", help="The client's id. By default, a random one.")
@click.option("--redirect-uri", multiple=True, help="Let it sign users in, and return here.")
@click.option("--client-credentials", is_flag=True, help="Let it get tokens with no user.")
@click.option("--introspect", is_flag=True, help="Let it introspect tokens, as a resource server.")
@click.option("--public", is_flag=True, help="Give it no secret.")
@click.option(
    "--jwks", type=_FILE, help="Its public keys, for private_key_jwt instead of a secret."
)
@click.option("--scope", multiple=True, help="Limit it to these scopes.")
@click.option("--resource", multiple=True, help="Limit it to these resources.")
@with_authority
async def add(
    authority: Authority,
    name: str,
    client_id: str | None,
    redirect_uri: tuple[str, ...],
    client_credentials: bool,
    introspect: bool,
    public: bool,
    jwks: Path | None,
    scope: tuple[str, ...],
    resource: tuple[str, ...],
) -> None:
    """Add a client, and print its credentials. The secret cannot be shown again."""
    if not (redirect_uri or client_credentials or introspect):
        raise click.UsageError("Give --redirect-uri, --client-credentials or --introspect.")
    if public and (client_credentials or introspect or jwks):
        raise click.UsageError(
            "A --public client has no credentials, so it can only sign users in."
        )
    if not authority.config.operator_clients:
        raise RefusedError("OAUTH_OPERATOR_CLIENTS is off, so this client could not be used.")
    for uri in redirect_uri:
        if not redirects.is_allowed(uri, authority.config.redirect_schemes):
            raise RefusedError(
                f"{uri} needs HTTPS, loopback or one of OAUTH_REDIRECT_SCHEMES, and no fragment."
            )
    method = "none" if public else "private_key_jwt" if jwks else "client_secret_basic"
    details = Details(
        client_name=display_name(name),
        token_endpoint_auth_method=method,
        grant_types=(
            *(metadata.USER_GRANTS if redirect_uri else ()),
            *(["client_credentials"] if client_credentials else ()),
        ),
        redirect_uris=redirect_uri,
        jwks=_read_keys(jwks) if jwks else None,
        scopes=known_scopes(authority, scope),
        resources=tuple(_configured(authority, url) for url in resource) or None,
        introspects=introspect,
    )
    client, secret = await authority.clients.add(details, client_id)
    click.echo(f"client_id={client.id}")
    if secret:
        click.echo(f"client_secret={secret}")


@clients.command("list")
@with_authority
async def list_clients(authority: Authority) -> None:
    """List the clients."""
    print_table(
        ["ID", "NAME", "FROM", "AUTHENTICATION", "REDIRECTS"],
        (
            (
                client.id,
                client.details.client_name,
                client.origin,
                client.details.token_endpoint_auth_method,
                " ".join(client.details.redirect_uris),
            )
            for client in await authority.clients.all()
        ),
    )


@clients.command()
@click.argument("client_id")
@with_authority
async def reset_secret(authority: Authority, client_id: str) -> None:
    """Replace a client's secret, and print the new one."""
    click.echo(f"client_secret={await authority.clients.reset_secret(client_id)}")


@clients.command()
@click.argument("client_id")
@with_authority
async def remove(authority: Authority, client_id: str) -> None:
    """Delete a client, with its grants and tokens."""
    await authority.clients.remove(client_id)
    click.echo(f"Removed {client_id}.")


@clients.command()
@click.argument("url")
@click.option("--file", type=_FILE, help="A saved copy, for a server that cannot reach the URL.")
@with_authority
async def pin(authority: Authority, url: str, file: Path | None) -> None:
    """Keep a client's metadata document, and stop fetching it."""
    config = authority.config
    if not is_document_url(url):
        raise RefusedError("A metadata document's URL needs HTTPS and a path.")
    try:
        if file:
            body = await asyncio.to_thread(file.read_bytes)
        else:
            body = (await authority.fetcher.get(url, config.max_metadata_size)).body
        details = metadata.from_document(url, body, config.redirect_schemes)
    except FetchError as error:
        raise RefusedError(f"Cannot fetch it: {error}. Save it, and use --file.") from None
    except OAuth2Error as error:
        raise RefusedError(error.description) from None
    await authority.clients.pin(url, details)
    click.echo(
        f"Pinned {details.client_name}, which returns to {', '.join(details.redirect_uris)}."
    )


@clients.command()
@click.argument("url")
@with_authority
async def unpin(authority: Authority, url: str) -> None:
    """Go back to fetching a client's metadata document."""
    await authority.clients.unpin(url)
    click.echo(f"Unpinned {url}.")


def _configured(authority: Authority, url: str) -> str:
    target = authority.resources.find(url)
    if target is None or target.audience != target.resource.url:
        known = ", ".join(resource.url for resource in authority.config.resources)
        raise RefusedError(f"{url} is not a resource of this server. It has {known}.")
    return target.audience


def _read_keys(path: Path) -> dict[str, object]:
    try:
        return metadata.public_keys(msgspec.json.decode(path.read_text(encoding="utf-8-sig")))
    except OAuth2Error as error:
        raise RefusedError(error.description) from None
    except (ValueError, msgspec.DecodeError):
        raise RefusedError(f"{path} must be a JWK Set: JSON, in UTF-8.") from None
