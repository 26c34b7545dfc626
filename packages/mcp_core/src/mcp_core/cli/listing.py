"""`mcp list`: what the app offers, and how much of a model's context each definition takes."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

import click
import msgspec

from mcp_core.catalog import Entry
from mcp_core.cli.output import printing_to_stderr
from mcp_core.cli.project import current_app
from mcp_core.definitions import define, translator
from mcp_core.inprocess import plugin_of
from mcp_core.server import Server


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print the whole definitions, as JSON.")
@click.option("--locale", help="A language, such as fr.")
def list_definitions(as_json: bool, locale: str | None) -> None:
    """List the tools, resources and prompts, with the size of each definition."""
    with printing_to_stderr():
        app = current_app()
        servers = plugin_of(app).servers(app)
    rows = {path: list(_rows(server, path, locale)) for path, server in servers.items()}
    if as_json:
        everything = [row for own in rows.values() for row in own]
        click.echo(msgspec.json.format(msgspec.json.encode(everything)))
    else:
        click.echo("\n\n".join(_table(path, own) for path, own in rows.items()))


def _rows(server: Server, path: str, locale: str | None) -> Iterator[dict[str, Any]]:
    catalog, translations = server.catalog, server.translations
    translate = translator(translations, translations.negotiate(locale))
    kinds: dict[str, list[Entry]] = {
        "tool": [*catalog.tools.values()],
        "resource": [*catalog.resources.values()],
        "prompt": [*catalog.prompts.values()],
    }
    for kind, entries in kinds.items():
        for entry in entries:
            definition = define(entry, translate)
            yield {
                "endpoint": path,
                "kind": kind,
                "name": entry.name,
                "toolbox": entry.toolbox,
                "listed": kind != "tool" or entry.is_root or not server.config.toolboxes,
                "scopes": sorted(entry.scopes),
                "bytes": len(msgspec.json.encode(definition)),
                "definition": definition,
            }


def _table(path: str, rows: list[dict[str, Any]]) -> str:
    lines = [("KIND", "NAME", "TOOLBOX", "BYTES", "ABOUT")]
    for row in rows:
        definition = row["definition"]
        about = definition.get("uri") or definition.get("uriTemplate")
        about = about or shorten(definition.get("description", ""), 60, placeholder="…")
        toolbox = "" if row["listed"] else row["toolbox"]
        lines.append((row["kind"], row["name"], toolbox, str(row["bytes"]), about))
    kinds, names, boxes, sizes = (max(len(line[i]) for line in lines) for i in range(4))
    table = [
        f"{kind:{kinds}}  {name:{names}}  {box:{boxes}}  {size:>{sizes}}  {about}".rstrip()
        for kind, name, box, size, about in lines
    ]
    tools = [row for row in rows if row["kind"] == "tool"]
    listed = [row["bytes"] for row in tools if row["listed"]]
    total = f"tools/list holds {len(listed)} of {len(tools)} tools, in {sum(listed)} bytes."
    return "\n".join([path, *table, total])
