"""How entries are described to clients, in one locale."""

from collections.abc import Callable
from typing import Any, TypeAlias

from app_kit.locales import Translations
from mcp_core.catalog import Entry, PromptEntry, ResourceEntry, Toolbox, ToolEntry
from mcp_core.options import Behaviour, Icon

Definition: TypeAlias = dict[str, Any]
Translate: TypeAlias = Callable[[str | None, str], str | None]
"""Takes the text declared in code, if any, and the key to look up when there is none."""

_HINTS: dict[Behaviour, dict[str, bool]] = {
    "read_only": {"readOnlyHint": True},
    "additive": {"readOnlyHint": False, "destructiveHint": False},
    "destructive": {"readOnlyHint": False, "destructiveHint": True},
    "idempotent": {"idempotentHint": True},
    "open_world": {"openWorldHint": True},
    "closed_world": {"openWorldHint": False},
}


def translator(translations: Translations, locale: str) -> Translate:
    def translate(declared: str | None, key: str) -> str | None:
        if declared:
            return translations.gettext(locale, declared)
        return translations.lookup(locale, key)

    return translate


def define(item: Entry | Toolbox, translate: Translate) -> Definition:
    """An item of a list, in the form of the newest revision."""
    options = item.options
    match item:
        case ToolEntry():
            key = f"tools.{item.name}"
            own = _tool(item, translate, key)
        case PromptEntry():
            key = f"prompts.{item.name}"
            own = _prompt(item, translate, key)
        case ResourceEntry():
            key = f"resources.{item.name}"
            field = "uriTemplate" if item.template.variable_names else "uri"
            own = {field: str(item.template), "mimeType": options.mime_type}
        case _:
            key, own = f"toolboxes.{item.name}", {}
    return _present(
        name=item.name,
        title=translate(options.title, f"{key}.title"),
        description=translate(options.description, f"{key}.description"),
        **own,
        icons=[_icon(icon) for icon in options.icons],
        _meta=item.meta if isinstance(item, Entry) else None,
    )


def _tool(tool: ToolEntry, translate: Translate, key: str) -> Definition:
    schema = tool.arguments.localized(
        lambda text, name: translate(text, f"{key}.arguments.{name}" if name else "")
    )
    behaviours = sorted(tool.options.behaviour)
    return {
        "inputSchema": schema,
        "outputSchema": tool.output_schema,
        "annotations": {hint: value for b in behaviours for hint, value in _HINTS[b].items()},
    }


def _prompt(prompt: PromptEntry, translate: Translate, key: str) -> Definition:
    arguments = [
        _present(
            name=argument.name,
            title=translate(argument.title, f"{key}.arguments.{argument.name}.title"),
            description=translate(argument.description, f"{key}.arguments.{argument.name}"),
        )
        | {"required": argument.required}
        for argument in prompt.arguments
    ]
    return {"arguments": arguments}


def _icon(icon: Icon) -> Definition:
    return _present(src=icon.src, mimeType=icon.mime_type, sizes=icon.sizes, theme=icon.theme)


def _present(**fields: Any) -> Definition:
    return {name: value for name, value in fields.items() if value}
