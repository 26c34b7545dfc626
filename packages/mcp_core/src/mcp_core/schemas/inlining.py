"""Writing definitions out in place, since several clients take a `$ref` property for a string."""

from collections import Counter
from collections.abc import Mapping

from mcp_core.schemas.walk import Schema, map_subschemas, walk

MAX_COPIED = 200
"""How many schemas a definition may grow to, and still be copied to each place that uses it."""
MAX_CHAIN = 12
"""How many definitions may be written one inside another."""


def inline_refs(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Replace each `$ref` by the definition that its last segment names.

    A cycle stays in local `$defs`, and so does what would multiply the size. Even these are
    written out where the root first reaches them.
    """
    schema = {keyword: value for keyword, value in schema.items() if keyword != "$defs"}
    kept = _to_keep(schema, definitions)
    needed: list[str] = []

    def expand(node: Schema, is_outermost: bool) -> Schema:
        node = map_subschemas(node, lambda child: expand(child, is_outermost))
        if "$ref" not in node:
            return node
        name = _name(node.pop("$ref"))
        if name not in kept or is_outermost:
            return expand(definitions[name], is_outermost and name not in kept) | node
        if name not in needed:
            needed.append(name)
        return {"$ref": f"#/$defs/{name}"} | node

    result = expand(schema, True)
    local = {name: expand(definitions[name], False) for name in needed}  # the list grows
    return result | {"$defs": local} if local else result


def _name(reference: str) -> str:
    return reference.rpartition("/")[2]


def _to_keep(root: Schema, definitions: Mapping[str, Schema]) -> set[str]:
    """The definitions that close a cycle, and those that are too large or deep to copy."""
    kept: set[str] = set()
    uses: Counter[str] = Counter()
    parts: dict[str, tuple[int, list[str]]] = {}  # its own size, and the definitions that it uses
    finished: dict[str, None] = {}

    def read(schema: Schema) -> tuple[int, list[str]]:
        nodes = [node for _, node in walk(schema)]
        names = [_name(node["$ref"]) for node in nodes if "$ref" in node]
        uses.update(names)
        return len(nodes), names

    # Depth first, with a stack of our own: a chain of models can be longer than Python's.
    stack = [("", iter(read(root)[1]))]
    while stack:
        name = next(stack[-1][1], None)
        if name is None:
            finished[stack.pop()[0]] = None
        elif name not in parts:
            parts[name] = read(definitions[name])
            stack.append((name, iter(parts[name][1])))
        elif name not in finished:
            kept.add(name)

    sizes: dict[str, int] = {}
    chains: dict[str, int] = {}
    for name in list(finished)[:-1]:
        own, names = parts[name]
        copied = [each for each in names if each not in kept]
        sizes[name] = own + sum(sizes[each] for each in copied)
        chains[name] = 1 + max((chains[each] for each in copied), default=0)
        if chains[name] > MAX_CHAIN or (uses[name] > 1 and sizes[name] > MAX_COPIED):
            kept.add(name)
    return kept
