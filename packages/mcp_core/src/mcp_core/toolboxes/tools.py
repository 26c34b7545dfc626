"""The five tools that find and run the others. They hold no state: opening is a look-up."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cache
from typing import Any

import msgspec

from app_kit.locales import Translations
from mcp_core.catalog import Entry, PromptEntry, Toolbox, ToolEntry
from mcp_core.config import Config
from mcp_core.context import RequestContext
from mcp_core.definitions import Definition, define, translator
from mcp_core.errors import ArgumentError, PublicError
from mcp_core.options import Behaviour, Options
from mcp_core.results import Result, json_result
from mcp_core.schemas import Arguments, Schema, name_unknown
from mcp_core.toolboxes.search import Index

INSTRUCTIONS = (
    "Most of this server's tools are kept in toolboxes and are not listed. Find one with "
    "search_tools, or browse with list_toolboxes and open_toolbox. Then run it with the tool "
    "that its call_with names: call_read_only or call_tool."
)
MAX_MATCHES = 10

_LOOKUP: tuple[Behaviour, ...] = ("read_only", "idempotent", "closed_world")
_TARGET: dict[str, Schema] = {
    "name": {"type": "string", "description": "The name of the tool to run."},
    "arguments": {
        "type": "object",
        "description": "Its arguments, as its inputSchema describes them.",
        "additionalProperties": True,
    },
}


def toolbox_tools(
    items: Sequence[Entry | Toolbox], config: Config, translations: Translations
) -> list[ToolEntry]:
    """The built-in tools for a catalog, or none if it has no toolbox of tools."""
    if not config.toolboxes or not any(type(item) is ToolEntry and item.toolbox for item in items):
        return []
    shelves = _Shelves(items, translations)

    def built_in(
        run: Callable[..., Awaitable[Result]],
        title: str,
        description: str,
        properties: dict[str, Schema],
        behaviour: Iterable[Behaviour] = _LOOKUP,
    ) -> ToolEntry:
        place = f"the built-in tool {run.__name__}"
        arguments = Arguments(
            {"type": "object", "properties": properties, "required": [*properties][:1]},
            place,
            ignore_unknown=config.unknown_arguments == "ignore",
        )
        return ToolEntry(
            name=run.__name__,
            place=place,
            options=Options(
                title=title,
                description=description,
                behaviour=frozenset(behaviour),
                visibility="model",
            ),
            arguments=arguments,
            invoke=lambda ctx, given: run(ctx, **arguments.check(given)),
            is_built_in=True,
        )

    name = {"type": "string", "description": "A name from list_toolboxes."}
    query = {"type": "string", "maxLength": 1000, "description": "A few words on what to do."}
    return [
        built_in(
            shelves.list_toolboxes,
            "List toolboxes",
            "List the toolboxes, which hold this server's other tools.",
            {},
        ),
        built_in(
            shelves.open_toolbox,
            "Open a toolbox",
            "Get the full definitions of a toolbox's tools, and how to run each.",
            {"name": name},
        ),
        built_in(
            shelves.search_tools,
            "Search for tools",
            "Find tools in every toolbox. Returns their full definitions, the best match first.",
            {"query": query},
        ),
        built_in(
            shelves.call_read_only,
            "Run a read-only tool",
            "Run a tool from a toolbox that only reads. Any other tool is refused.",
            _TARGET,
            ["read_only"],
        ),
        built_in(
            shelves.call_tool,
            "Run a tool",
            "Run any tool from a toolbox. Prefer call_read_only for a tool that only reads.",
            _TARGET,
            ["destructive"],
        ),
    ]


class _Shelves:
    """What the model may find and run: everything but the tools that are for cards only."""

    def __init__(self, items: Sequence[Entry | Toolbox], translations: Translations) -> None:
        self._translations = translations
        self._tools: dict[str, ToolEntry] = {}
        self._contents: dict[str, list[Entry]] = defaultdict(list)
        for item in sorted(items, key=lambda item: item.name):
            if not isinstance(item, ToolEntry | PromptEntry) or item.options.visibility == "card":
                continue
            if isinstance(item, ToolEntry):
                self._tools[item.name] = item
            if item.toolbox and (isinstance(item, ToolEntry) or not item.is_root):
                self._contents[item.toolbox].append(item)
        self._definitions = cache(self._define)
        self._encoded = cache(self._encode)
        self._index = cache(lambda locale: Index(self._definitions(locale)))

    async def list_toolboxes(self, ctx: RequestContext) -> Result:
        toolboxes = [
            self._describe(ctx, name) | {"tools": [e.name for e in shown if type(e) is ToolEntry]}
            for name, shown in (await self._visible_contents(ctx)).items()
        ]
        return _answer({"toolboxes": toolboxes})

    async def open_toolbox(self, ctx: RequestContext, name: str) -> Result:
        shown = await _visible(ctx, self._contents.get(name, ()))
        if not shown:
            raise PublicError(name_unknown([name], await self._visible_contents(ctx), "toolbox"))
        definitions = self._encoded(ctx.locale)
        translate = translator(self._translations, ctx.locale)
        contents = {
            "tools": [definitions[each.name] for each in shown if type(each) is ToolEntry],
            "prompts": [define(each, translate) for each in shown if type(each) is PromptEntry],
        }
        return _answer(self._describe(ctx, name) | contents)

    async def search_tools(self, ctx: RequestContext, query: str) -> Result:
        locale = ctx.locale
        definitions, matches = self._encoded(locale), []
        for name in self._index(locale).search(query):
            if await ctx.server.shows(ctx, self._tools[name]):
                matches.append(definitions[name])
                if len(matches) == MAX_MATCHES:
                    break
        return _answer({"tools": matches})

    async def call_read_only(
        self, ctx: RequestContext, name: str, arguments: dict[str, Any] | None = None
    ) -> Result:
        return await self.call_tool(ctx, name, arguments, read_only=True)

    async def call_tool(
        self,
        ctx: RequestContext,
        name: str,
        arguments: dict[str, Any] | None = None,
        read_only: bool = False,
    ) -> Result:
        server, tool = ctx.server, self._tools.get(name)
        if tool is None or not (server.config.visible_to is None or await server.shows(ctx, tool)):
            raise PublicError(f"Unknown tool {name!r:.200}. Find its name with search_tools.")
        if read_only and "read_only" not in tool.options.behaviour:
            raise PublicError(f"{name} may change something, so run it with call_tool.")
        try:
            return await server.run(ctx, tool, arguments or {})
        except ArgumentError as error:
            schema = msgspec.json.encode(self._definitions(ctx.locale)[name]["inputSchema"])
            raise ArgumentError(
                f"{error}\n\nThe inputSchema of {name}: {schema.decode()}"
            ) from None

    async def _visible_contents(self, ctx: RequestContext) -> dict[str, list[Entry]]:
        contents = {name: await _visible(ctx, held) for name, held in self._contents.items()}
        return {name: shown for name, shown in sorted(contents.items()) if shown}

    def _describe(self, ctx: RequestContext, name: str) -> Definition:
        translate = translator(self._translations, ctx.locale)
        return _for_the_model(define(ctx.server.catalog.toolboxes[name], translate))

    def _define(self, locale: str) -> dict[str, Definition]:
        translate = translator(self._translations, locale)
        return {
            name: _for_the_model(define(tool, translate)) | {"call_with": _proxy_for(tool)}
            for name, tool in self._tools.items()
        }

    def _encode(self, locale: str) -> dict[str, msgspec.Raw]:
        definitions = self._definitions(locale).items()
        return {name: msgspec.Raw(msgspec.json.encode(each)) for name, each in definitions}


def _proxy_for(tool: ToolEntry) -> str:
    return "call_read_only" if "read_only" in tool.options.behaviour else "call_tool"


def _for_the_model(definition: Definition) -> Definition:
    """Without the icons that are inlined: their base64 would only fill the model's context."""
    icons = [icon for icon in definition.pop("icons", ()) if not icon["src"].startswith("data:")]
    return definition | {"icons": icons} if icons else definition


async def _visible(ctx: RequestContext, entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if await ctx.server.shows(ctx, entry)]


def _answer(value: dict[str, Any]) -> Result:
    data = msgspec.json.encode(value)
    return json_result(data, len(data), wrap=False)
