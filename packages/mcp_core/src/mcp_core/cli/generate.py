"""`mcp generate`: a package for an app's classes, and a class with its test."""

import pkgutil
import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import click

from mcp_core.catalog import parse_template
from mcp_core.classes.discovery import FOLDERS
from mcp_core.cli import sources
from mcp_core.cli.blueprints import (
    Name,
    Parameter,
    parse_name,
    parse_parameters,
    template_parameters,
)
from mcp_core.cli.project import app_package, current_app, folder_of, shown
from mcp_core.plugin import MCPPlugin

_ARGUMENTS = click.argument("arguments", metavar="[NAME[:TYPE][:required]]...", nargs=-1)


@click.group()
def generate() -> None:
    """Write new classes and their tests. No file is ever overwritten."""


@generate.command()
def install() -> None:
    """Add the package for this app's classes, with AppTool, AppResource and AppPrompt."""
    package, plugin = _package(), _plugin()
    folder = folder_of(package)
    if folder.with_suffix(".py").exists():
        raise click.ClickException(f"{shown(folder)}.py is in the way. Rename it.")
    files = {
        folder / "__init__.py": '"""Tools, resources and prompts that are not routes."""\n',
        folder / "base.py": sources.BASE,
        **{folder / name / "__init__.py": "" for name in FOLDERS},
    }
    for path in filter(Path.exists, list(files)):
        click.echo(f"Kept {shown(path)}")
        del files[path]
    _write(files)
    if plugin is None:
        name = package.partition(".")[0].removesuffix("_mcp")
        click.echo(
            "\nAdd this to the app's plugins (from mcp_core import MCPPlugin). "
            "auth=None lets anyone call:\n\n"
            f'    MCPPlugin(name="{name}", auth=None, discover="{package}")'
        )
    elif not plugin.discover:
        click.echo(f'\nAdd this to MCPPlugin(...):\n\n    discover="{package}"')


@generate.command()
@click.argument("name")
@_ARGUMENTS
def tool(name: str, arguments: Sequence[str]) -> None:
    """Write a tool: `billing.refund amount:integer:required reason`."""
    _generate(parse_name(name, "tool"), parse_parameters(arguments, current_app().dependencies))


@generate.command()
@click.argument("name")
@_ARGUMENTS
def prompt(name: str, arguments: Sequence[str]) -> None:
    """Write a prompt: `summarize topic:required`."""
    _generate(parse_name(name, "prompt"), parse_parameters(arguments, current_app().dependencies))


@generate.command()
@click.argument("name")
@click.argument("variables", metavar="[VARIABLE:TYPE]...", nargs=-1)
@click.option("--uri", help="A URI or a template, such as users://{id}. [default: app://NAME]")
def resource(name: str, variables: Sequence[str], uri: str | None) -> None:
    """Write a resource: `user --uri "users://{id}"`."""
    parsed, taken = parse_name(name, "resource"), current_app().dependencies
    uri = uri or f"app://{parsed.published}"
    typed = parse_parameters(variables, taken)
    _generate(parsed, template_parameters(parse_template(uri, "--uri"), typed, taken), uri)


def _generate(name: Name, parameters: Sequence[Parameter], uri: str | None = None) -> None:
    package = _package()
    folder = folder_of(package)
    if not folder.is_dir():
        raise click.ClickException(f"There is no {shown(folder)}. Run `mcp generate install`.")
    path = folder.joinpath(*name.modules).with_suffix(".py")
    test = _project_root(package) / "tests" / f"test_{name.published}_{name.kind}.py"
    parents = [parent for parent in path.parents if parent.is_relative_to(folder)]
    # A module and a package of one name would hide one another.
    for taken in (path, test, path.with_suffix(""), *(each.with_suffix(".py") for each in parents)):
        if taken.exists():
            raise click.ClickException(f"{shown(taken)} exists already. Nothing was written.")
    _check_unused(name, uri)

    module = ".".join([package, *name.modules])
    files = {init: "" for each in parents if not (init := each / "__init__.py").exists()}
    files[path] = sources.source_of_class(name, parameters, _base(package, name.kind), uri)
    files[test] = sources.source_of_test(name, parameters, module)
    _write(files)


def _check_unused(name: Name, uri: str | None) -> None:
    """A second class of one name would stop the app from starting."""
    if (plugin := _plugin()) is None:
        return
    catalog = plugin.servers(current_app())[plugin.path].catalog
    same = getattr(catalog, f"{name.kind}s").get(name.published)
    if same := same or catalog.by_template.get(uri or ""):
        raise click.ClickException(f"{same.place} has that name or URI. Nothing was written.")


def _plugin() -> MCPPlugin | None:
    return next((each for each in current_app().plugins.init if isinstance(each, MCPPlugin)), None)


def _package() -> str:
    if (plugin := _plugin()) and plugin.discover:
        return plugin.discover
    # Beside an app that is a single file, a package named `mcp` would hide the SDK.
    return f"{package}.mcp" if (package := app_package()) else "app_mcp"


def _project_root(package: str) -> Path:
    above = folder_of(package.partition(".")[0]).parent
    return above.parent if above.name == "src" else above


def _base(package: str, kind: str) -> tuple[str, str]:
    """Where the app's own base class is defined, or else ours."""
    name = f"App{kind.capitalize()}"
    found = pkgutil.iter_modules([str(folder_of(package))], prefix=f"{package}.")
    for module in (package, *(each.name for each in found if ".__" not in each.name)):
        if base := getattr(import_module(module), name, None):
            return base.__module__, name
    return "mcp_core", kind.capitalize()


def _write(files: dict[Path, str]) -> None:
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
        click.echo(f"Created {shown(path)}")
    if files and find_spec("ruff"):  # only the project's settings say how its imports are grouped
        for command in (["check", "--select", "I", "--fix"], ["format"]):
            ruff = [
                sys.executable,
                "-m",
                "ruff",
                *command,
                "--quiet",
                "--no-cache",
                *map(str, files),
            ]
            subprocess.run(ruff, check=False)
