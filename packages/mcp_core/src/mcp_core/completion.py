"""Suggested values for the arguments of prompts and resource templates."""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from mcp_core.catalog import Complete, Entry
from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError
from mcp_core.results import Result

MAX_VALUES = 100  # the protocol's limit


class _Reference(Struct):
    type: Literal["ref/prompt", "ref/resource"]
    name: str | None = None
    uri: str | None = None


class _Argument(Struct):
    name: str
    value: str


class _Others(Struct):
    arguments: dict[str, str] = {}


class _Params(Struct):
    ref: _Reference
    argument: _Argument
    context: _Others | None = None


async def complete(ctx: RequestContext) -> Result:
    try:
        params = msgspec.convert(ctx.params, _Params)
    except msgspec.ValidationError as error:
        raise ProtocolError(str(error)) from None
    server, ref = ctx.server, params.ref
    entry: Entry
    if ref.type == "ref/prompt":
        entry = await server.find(ctx, server.catalog.prompts, ref.name, "prompt")
    else:
        entry = await server.find(ctx, server.catalog.by_template, ref.uri, "resource template")

    name, typed = params.argument.name, params.argument.value
    if completer := entry.completers.get(name):
        # An author's function gets what the entry itself would: scopes, a time limit, masking.
        asking = msgspec.structs.replace(entry, invoke=partial(_ask, completer, typed))
        return await server.run(ctx, asking, params.context.arguments if params.context else {})
    start = typed.casefold()
    return _result(
        each for each in entry.choices.get(name, ()) if each.casefold().startswith(start)
    )


async def _ask(
    completer: Complete, typed: str, ctx: RequestContext, others: dict[str, Any]
) -> Result:
    return _result(await completer(ctx, typed, others))


def _result(candidates: Iterable[object]) -> Result:
    values = [str(value) for value in islice(candidates, MAX_VALUES + 1)]
    return {"completion": {"values": values[:MAX_VALUES], "hasMore": len(values) > MAX_VALUES}}
