import pytest

from mcp_core import DeclarationError, MCPPlugin, Tool
from tests.support.wire import mcp_app


@pytest.fixture
def ui(tmp_path):
    """A `ui_base` with one card, beside a file that is outside it."""
    (tmp_path / "secret.html").write_text("<p>Secret</p>")
    (tmp_path / "ui/shop").mkdir(parents=True)
    (tmp_path / "ui/shop/card.html").write_text("<!doctype html><p>Café</p>", encoding="utf-8")
    return tmp_path / "ui"


@pytest.fixture
def app_with(ui):
    """Makes an app with a class tool for each keyword, whose value is its options."""

    async def call(self, name: str = "world") -> dict[str, str]:
        return {"greeting": f"Hello, {name}"}

    def make(**tools):
        classes = [
            type("Greet", (Tool,), {"name": name, "call": call} | options)
            for name, options in tools.items()
        ]
        return mcp_app(primitives=classes, ui_base=ui)

    return make


@pytest.fixture
def refusal(app_with):
    """The message with which such an app's start-up stops."""

    def start(**tools):
        app = app_with(**tools)
        with pytest.raises(DeclarationError) as stopped:
            app.plugins.get(MCPPlugin).servers(app)
        return str(stopped.value)

    return start
