"""A small project on disk, importable for the length of a test, and the `mcp` commands in it."""

import itertools
import sys
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from textwrap import dedent
from types import SimpleNamespace

from click.testing import CliRunner

from mcp_core.cli import mcp

_numbers = itertools.count()


class Project:
    """Its package has a name of its own, written PACKAGE in the files that `write` is given."""

    def __init__(self, root):
        self.root = root
        self.package = f"shop{next(_numbers)}"
        self.folder = root / self.package
        self.write({"__init__.py": ""})

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text).replace("PACKAGE", self.package))
        invalidate_caches()

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == self.package]:
            del sys.modules[name]
        invalidate_caches()

    def app(self):
        """The `app` of app.py, as a new process would find it."""
        self.forget()
        return import_module(f"{self.package}.app").app

    def mcp(self, *arguments):
        """Run one of the commands in this process, as Litestar would."""
        loaded = SimpleNamespace(app=self.app(), app_path=f"{self.package}.app:app", cwd=self.root)
        return CliRunner().invoke(mcp, arguments, obj=loaded, catch_exceptions=False)


@contextmanager
def project_in(root, monkeypatch):
    monkeypatch.syspath_prepend(root)
    monkeypatch.chdir(root)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project = Project(root)
    yield project
    project.forget()
