"""Finding an app's classes, and naming them."""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType

from mcp_core.classes.base import Primitive, Prompt, Resource, Tool
from mcp_core.config import Config
from mcp_core.errors import DeclarationError
from mcp_core.names import snake_case

FOLDERS = ("tools", "resources", "prompts")


def find_classes(config: Config) -> dict[type[Primitive], str]:
    """Each class to serve, with its name. Nothing is registered anywhere, so apps stay apart."""
    found = dict(_discovered(config.discover)) if config.discover else {}
    for cls in config.primitives:
        if not (isinstance(cls, type) and issubclass(cls, Tool | Resource | Prompt)):
            problem = f"{cls!r} is in `primitives`. List subclasses of Tool, Resource or Prompt."
            raise DeclarationError("MCPPlugin", problem)
        if lack := _lacks(cls):
            raise DeclarationError(place_of(cls), f"it is in `primitives`, so give it {lack}.")
        found.setdefault(cls, name_of(cls))
    return found


def place_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def name_of(cls: type[Primitive], folders: tuple[str, ...] = ()) -> str:
    """Its own `name`, or else its folders and its class name, without the suffix."""
    if name := vars(cls).get("name"):
        return name  # type: ignore[no-any-return]
    kind = next(kind for kind in (Tool, Resource, Prompt) if issubclass(cls, kind))
    return "_".join(
        [*folders, snake_case(cls.__name__.removesuffix(kind.__name__) or cls.__name__)]
    )


def _lacks(cls: type[Primitive]) -> str | None:
    """What keeps a class from being concrete."""
    if inspect.isabstract(cls):
        return "its abstract methods"
    if not issubclass(cls, Resource):
        return None if getattr(cls, "call", None) else "a `call` method"
    if not getattr(cls, "read", None):
        return "a `read` method"
    return None if vars(cls).get("uri") else "a `uri` of its own"


def _discovered(name: str) -> Iterator[tuple[type[Primitive], str]]:
    try:
        package = import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        fix = f"there is no package {name!r}. Correct `discover`, or run `mcp generate install`."
        raise DeclarationError("MCPPlugin", fix) from None
    for module, folders in _modules(package, ()):
        for cls in list(vars(module).values()):
            if (
                isinstance(cls, type)
                and issubclass(cls, Tool | Resource | Prompt)
                and cls.__module__ == module.__name__
                and not cls.__name__.startswith("_")
                and not _lacks(cls)
            ):
                yield cls, name_of(cls, folders[1:])


def _modules(
    module: ModuleType, folders: tuple[str, ...]
) -> Iterator[tuple[ModuleType, tuple[str, ...]]]:
    """The module and those under it, each with the folders that lead to it."""
    yield module, folders
    paths = list(getattr(module, "__path__", ()))
    children = {found.name: found.ispkg for found in pkgutil.iter_modules(paths)}
    # pkgutil passes over a folder with no __init__.py, although Python imports it.
    bare = {each.name: True for path in paths for each in Path(path).glob("*/") if each.is_dir()}
    for name, is_folder in sorted((bare | children).items()):
        shared = is_folder and not folders and name not in FOLDERS
        if not (shared or name.startswith("__") or "." in name):
            child = import_module(f"{module.__name__}.{name}")
            yield from _modules(child, (*folders, name) if is_folder else folders)
