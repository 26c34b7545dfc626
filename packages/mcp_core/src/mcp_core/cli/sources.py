"""The code that the generators write. Whatever a user typed goes in as a string literal."""

import json
from collections.abc import Sequence

from mcp_core.cli.blueprints import TYPES, Name, Parameter

BASE = '''\
"""What all of this app's tools, resources and prompts share.

Guards, arguments, `rescue_from` methods and an `invoke` that are put here pass down.
"""

from mcp_core import Prompt, Resource, Tool


class AppTool(Tool):
    """The base of the classes in tools/."""


class AppResource(Resource):
    """The base of the classes in resources/."""


class AppPrompt(Prompt):
    """The base of the classes in prompts/."""
'''

_HELPERS = {"tool": "call_tool", "resource": "read_resource", "prompt": "get_prompt"}
_UNWRITTEN = "is not implemented yet."


def source_of_class(
    name: Name, parameters: Sequence[Parameter], base: tuple[str, str], uri: str | None
) -> str:
    """`base` is the module and the name of the class to extend."""
    odd = [each for each in parameters if not each.is_plain]
    imported = ["PublicError", *(["argument"] if odd and uri is None else [])]
    imports = [f"from mcp_core import {', '.join(imported)}", "", "from {} import {}".format(*base)]
    if base[0] == "mcp_core":
        imports = [f"from mcp_core import {', '.join(sorted([*imported, base[1]]))}"]

    body = [] if name.is_implied else [f"name = {_literal(name.published)}"]
    if uri is not None:
        body.append(f"uri = {_literal(uri)}")
    elif odd:
        body += ["arguments = (", *(f"    {_declaration(each)}," for each in odd), ")"]
    plain = sorted((each for each in parameters if each.is_plain), key=lambda p: not p.required)
    signature = ["self", *map(_parameter, plain), *(["**arguments: object"] if odd else [])]
    body += [""] if body else []
    body += _listed(f"async def {'call' if uri is None else 'read'}(", signature, ") -> str:", 4)
    message = _literal(f"{name.published} {_UNWRITTEN}")
    body += [f"    {line}" for line in _listed("raise PublicError(", [message], ")", 8)]

    about = f'"""{name.last.replace("_", " ").capitalize()}."""'
    indented = (line and f"    {line}" for line in [about, "", *body])
    return "\n".join([*imports, "", "", f"class {name.class_name}({base[1]}):", *indented, ""])


def source_of_test(name: Name, parameters: Sequence[Parameter], module: str) -> str:
    helper = _HELPERS[name.kind]
    given = [f"{_literal(p.name)}: {_literal(TYPES[p.type][1])}" for p in parameters if p.required]
    body = _listed("arguments: dict[str, object] = {", given, "}", 4)
    body += [
        "",
        *_listed("result = asyncio.run(", [f"{helper}({name.class_name}, arguments)"], ")", 4),
    ]
    body += ["", "assert result.is_error", f"assert result.text.endswith({_literal(_UNWRITTEN)})"]
    return "\n".join(
        [
            "import asyncio",
            "",
            f"from mcp_core.testing import {helper}",
            "",
            f"from {module} import {name.class_name}",
            "",
            "",
            "def test_it_says_that_it_is_not_implemented() -> None:",
            *(line and f"    {line}" for line in body),
            "",
        ]
    )


def _parameter(parameter: Parameter) -> str:
    annotation = TYPES[parameter.type][0]
    return f"{parameter.name}: {annotation}{'' if parameter.required else ' | None = None'}"


def _declaration(parameter: Parameter) -> str:
    required = ", required=True" if parameter.required else ""
    return f"argument({_literal(parameter.name)}, {_literal(parameter.type)}{required})"


def _listed(opening: str, items: Sequence[str], closing: str, indent: int) -> list[str]:
    """One line if that is short, or else a line for each item, as formatters do."""
    line = opening + ", ".join(items) + closing
    if indent + len(line) <= 88:
        return [line]
    return [opening, *(f"    {item}," for item in items), closing]


def _literal(value: object) -> str:
    if isinstance(value, bool) or (isinstance(value, str) and not value.isprintable()):
        return repr(value)
    return json.dumps(value, ensure_ascii=False)
