"""What the user asked a generator for, checked: the name of a class, and its parameters."""

import keyword
import re
from collections.abc import Collection, Sequence

import click
from mcp.shared.uri_template import UriTemplate
from msgspec import Struct

from mcp_core.catalog import MAX_TOOL_NAME
from mcp_core.names import snake_case

TYPES: dict[str, tuple[str, object]] = {
    "string": ("str", "example"),
    "integer": ("int", 1),
    "number": ("float", 1.5),
    "boolean": ("bool", True),
    "array": ("list[str]", ["example"]),
    "object": ("dict[str, object]", {}),
}
"""The annotation for each JSON type, and a value for the test."""


class Name(Struct, frozen=True):
    kind: str
    folders: tuple[str, ...]
    last: str

    @property
    def published(self) -> str:
        return "_".join([*self.folders, self.last])

    @property
    def class_name(self) -> str:
        return "".join(map(str.capitalize, [*self.last.split("_"), self.kind]))

    @property
    def modules(self) -> list[str]:
        """The path from the discovered package."""
        steps = [f"{self.kind}s", *self.folders, self.last]
        return [f"{step}_" if keyword.iskeyword(step) else step for step in steps]

    @property
    def is_implied(self) -> bool:
        """Whether discovery arrives at `published` by itself."""
        own = snake_case(self.class_name.removesuffix(self.kind.capitalize()))
        return "_".join([*self.modules[1:-1], own]) == self.published


class Parameter(Struct, frozen=True):
    name: str
    type: str = "string"
    required: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether Python can spell it as a parameter, and leaves it as it is spelled."""
        is_word = re.fullmatch(r"[a-z][a-z0-9_]*", self.name) and not keyword.iskeyword(self.name)
        return bool(is_word) and self.name not in ("l", "arguments")


def parse_name(text: str, kind: str) -> Name:
    """`billing.refund`, `billing/refund_tool` and `Billing.RefundTool` are one name."""
    steps = re.split(r"[./]", text.removesuffix(".py"))
    if not all(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*", step) for step in steps):
        raise click.BadParameter(
            "use ASCII letters, digits and underscores, with a dot after each folder, "
            "as in billing.refund.",
            param_hint="NAME",
        )
    *folders, last = (snake_case(step.replace("-", "_")) for step in steps)
    name = Name(kind, tuple(folders), re.sub(f"(_{kind})+$", "", last))
    if name.last in (kind, "app"):
        raise click.BadParameter(f"name the {kind} for what it does.", param_hint="NAME")
    if len(name.published) > MAX_TOOL_NAME:
        raise click.BadParameter(f"keep it to {MAX_TOOL_NAME} characters.", param_hint="NAME")
    return name


def parse_parameters(texts: Sequence[str], taken: Collection[str]) -> list[Parameter]:
    """Each is `name[:type][:required]`. `taken` are the names that the app gives a meaning."""
    parameters: dict[str, Parameter] = {}
    for text in texts:
        name, *words = text.split(":")
        types = [word for word in words if word != "required"] or ["string"]
        if not name or len(types) > 1 or types[0] not in TYPES:
            raise click.UsageError(
                f"Write {text!r} as name[:type][:required]. The types are {', '.join(TYPES)}."
            )
        if name in parameters:
            raise click.UsageError(f"The argument {name!r} is given twice.")
        parameters[name] = Parameter(name, types[0], "required" in words)
    return _free([*parameters.values()], taken)


def template_parameters(
    template: UriTemplate, typed: Sequence[Parameter], taken: Collection[str]
) -> list[Parameter]:
    """One for each variable of the URI. It is a string, unless `typed` says otherwise."""
    types = {each.name: each.type for each in typed}
    for name in types.keys() - template.variable_names:
        raise click.UsageError(f"The URI has no variable {{{name}}}. Add it to --uri.")
    parameters = [
        Parameter(
            variable.name,
            types.get(variable.name, "array" if variable.explode else "string"),
            variable.name not in template.query_variable_names,
        )
        for variable in template.variables
    ]
    return _free(parameters, taken)


def _free(parameters: list[Parameter], taken: Collection[str]) -> list[Parameter]:
    for each in parameters:
        if each.name in (*taken, "self", "ctx"):
            raise click.UsageError(f"The app itself fills {each.name!r}. Choose another name.")
    return parameters
