"""Plain classes as tools, resources and prompts."""

from litestar import Litestar

from mcp_core.catalog import Entry
from mcp_core.config import Config


def compile_classes(app: Litestar, config: Config) -> list[Entry]:
    """The entries for `config.primitives` and the classes under `config.discover`."""
    return []
