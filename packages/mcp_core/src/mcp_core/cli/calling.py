"""`mcp call` and `mcp stdio`: the endpoint, reached from a terminal or a desktop client."""

import asyncio
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click
import msgspec
from mcp import MCPError
from mcp.server.stdio import stdio_server
from mcp_types import CallToolResult, ElicitResult, GetPromptResult, ReadResourceResult

from mcp_core.cli.output import printing_to_stderr
from mcp_core.cli.project import current_app
from mcp_core.inprocess import Target, connect, relay, running, scopes_asked
from mcp_core.results import dump
from mcp_core.schemas import name_unknown

DEFAULT_USER = "local"
GRACE_SECONDS = 5
"""How long the calls in flight may go on, once a client has closed our standard input."""

Answer = CallToolResult | ReadResourceResult | GetPromptResult


def _caller_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(
        [
            click.option("--user", help=f"The caller's subject. [default: {DEFAULT_USER}]"),
            click.option("--scope", "scopes", multiple=True, help="Repeatable. [default: all]"),
            click.option("--locale", help="A language, such as fr."),
            click.option("--path", help="A controller's own endpoint, such as /accounts/7/mcp."),
            click.option("--header", "headers", multiple=True, metavar="NAME:VALUE"),
        ]
    ):
        command = option(command)
    return command


def _target(
    user: str | None,
    scopes: Sequence[str],
    locale: str | None,
    path: str | None,
    headers: Sequence[str],
) -> Target:
    app = current_app()
    if not all(":" in header for header in headers):
        raise click.BadParameter("write it as NAME:VALUE.", param_hint="--header")
    sent = {name.strip(): value.strip() for name, value in (h.split(":", 1) for h in headers)}
    stranger = Target(app, path=path, locale=locale, headers=sent)
    asked = scopes_asked(stranger.plugin, stranger.server)
    if not (user or scopes or asked or stranger.plugin.auth):
        return stranger
    granted = [scope for each in scopes for scope in each.split()] or asked
    user = user or DEFAULT_USER
    return Target(app, path=path, user=user, scopes=granted, locale=locale, headers=sent)


@click.command()
@_caller_options
def stdio(**caller: Any) -> None:
    """Serve a desktop client over standard input and output, as one caller."""
    # Python's own handler would wait for the thread that is reading a line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing), outgoing:
            try:  # here the SDK points standard output at standard error
                async with running(target.app):
                    await relay(target, incoming, outgoing.send, GRACE_SECONDS)
            finally:
                sys.stdout.flush()

    with printing_to_stderr():
        target = _target(**caller)
    asyncio.run(serve())


@click.command()
@click.argument("name")
@click.argument("pairs", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--prompt", "is_prompt", is_flag=True, help="NAME is a prompt's, not a tool's.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result, as JSON.")
@_caller_options
def call(name: str, pairs: Sequence[str], is_prompt: bool, as_json: bool, **caller: Any) -> None:
    """Call a tool, get a prompt, or read the resource at a URI.

    A value is read as its argument's type. `data.title=Lunch` sets a field, and `key:=JSON` sends
    JSON as it is. The exit status is 1 after an error.
    """
    arguments = _arguments(pairs)
    with printing_to_stderr():
        answer = asyncio.run(_ask(_target(**caller), name, arguments, is_prompt))
    result = dump(answer)
    failed = result.get("isError", False)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(result)))
    else:
        messages = [message["content"] for message in result.get("messages", ())]
        for block in result.get("content") or result.get("contents") or messages:
            click.echo(_text_of(block.get("resource", block)), err=failed)
    sys.exit(1 if failed else 0)


async def _ask(target: Target, name: str, arguments: dict[str, Any], is_prompt: bool) -> Answer:
    catalog = target.server.catalog
    is_uri = ":" in name and name not in catalog.prompts
    is_prompt = is_prompt or (name in catalog.prompts and name not in catalog.tools)
    known = catalog.prompts if is_prompt else catalog.tools
    if is_uri and arguments:
        raise click.UsageError("A resource takes no KEY=VALUE. Put its variables in the URI.")
    if not is_uri and name not in known:
        raise click.ClickException(name_unknown([name], known, "prompt" if is_prompt else "tool"))
    asking: dict[str, Any] = {"elicitation_callback": _ask_the_user} if sys.stdin.isatty() else {}
    try:
        async with connect(target, validate_tool_results=False, **asking) as client:
            if is_uri:
                return await client.read_resource(name)
            if is_prompt:
                return await client.get_prompt(name, dict(map(_as_text, arguments.items())))
            return await client.call_tool(name, arguments, progress_callback=_show_progress)
    except MCPError as error:
        raise click.ClickException(error.message) from None


def _arguments(pairs: Sequence[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        *parents, last = key.removesuffix(":").split(".")
        if not (equals and last):
            raise click.UsageError(f"Write {pair!r} as KEY=VALUE.")
        place = arguments
        for parent in parents:
            place = place.setdefault(parent, {}) if isinstance(place, dict) else place
        if not isinstance(place, dict) or last in place:
            raise click.UsageError(f"{key} is given twice. Write a list as JSON: '[1, 2]'.")
        try:
            place[last] = msgspec.json.decode(text) if key.endswith(":") else text
        except msgspec.DecodeError as error:
            raise click.UsageError(f"The value of {key}= must be JSON. {error}") from None
    return arguments


def _as_text(pair: tuple[str, Any]) -> tuple[str, str]:
    return pair[0], pair[1] if isinstance(pair[1], str) else msgspec.json.encode(pair[1]).decode()


def _text_of(block: dict[str, Any]) -> str:
    if block.get("type") == "resource_link":
        return str(block["uri"])
    return str(block.get("text", f"[{block.get('mimeType', 'binary')}: --json has its base64]"))


async def _show_progress(progress: float, total: float | None, message: str | None) -> None:
    share = f"{progress:g}/{total:g}" if total else f"{progress:g}"
    click.echo(f"[{share}] {message or ''}".rstrip(), err=True)


async def _ask_the_user(_: object, params: Any) -> ElicitResult:
    click.echo(f"{params.message} {getattr(params, 'url', '')}".rstrip(), err=True)
    if not click.confirm("Go on?", err=True):
        return ElicitResult(action="decline")
    form = getattr(params, "requested_schema", {})
    content: dict[str, Any] = {}
    for name, field in form.get("properties", {}).items():
        kind = {"boolean": click.BOOL, "integer": click.INT, "number": click.FLOAT}
        choices = click.Choice(field["enum"]) if "enum" in field else click.STRING
        label, default = field.get("title", name), field.get("default")
        if name in form.get("required", ()) or click.confirm(f"Give {label}?", err=True):
            value: Any = click.prompt(
                label, default, type=kind.get(field["type"], choices), err=True
            )
            if field["type"] == "array" and isinstance(value, str):
                value = [each.strip() for each in value.split(",")]
            content[name] = value
    return ElicitResult(action="accept", content=content or None)
