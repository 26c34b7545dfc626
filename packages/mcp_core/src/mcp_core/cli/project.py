"""The app that a command works on, and where its source is."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from litestar import Litestar


def current_app() -> Litestar:
    app: Litestar = _environment().app
    return app


def app_module() -> str:
    """The module that `--app` names, or that Litestar found."""
    path: str = _environment().app_path
    return path.partition(":")[0]


def app_package() -> str:
    """The package that holds the app. It is empty where the app is a single file."""
    return sys.modules[app_module()].__package__ or ""


def folder_of(package: str) -> Path:
    """Where a package is, or is to be."""
    parent, _, name = package.rpartition(".")
    above = folder_of(parent) if parent else None
    if above is not None:
        return above / name
    spec = find_spec(name)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(_environment().cwd).resolve() / name


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _environment() -> Any:
    root = click.get_current_context().find_root()
    if callable(root.obj):  # not loaded yet, or Litestar found no app and this says why
        root.obj = root.obj()
    return root.obj
