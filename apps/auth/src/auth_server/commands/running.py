"""Running a command against the database, and printing what it found."""

import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import wraps
from typing import Concatenate, ParamSpec

import click

from app_kit.commands import current, with_database
from app_kit.database import Database
from app_kit.logs import AUDIT, JSONLines, TextLines
from app_kit.settings import load_settings
from auth_server.settings import AuthSettings
from mcp_oauth import Authority, RefusedError

P = ParamSpec("P")


def with_authority(
    command: Callable[Concatenate[Authority, P], Awaitable[None]],
) -> Callable[P, None]:
    """Make a click callback of an async function whose first argument is the `Authority`."""

    @wraps(command)
    def callback(*args: P.args, **kwargs: P.kwargs) -> None:
        settings = load_settings(current().settings)
        assert isinstance(settings, AuthSettings)

        async def work(database: Database) -> None:
            await current().check_migrated(database)
            await command(Authority(settings.oauth_config(), database), *args, **kwargs)

        try:
            with _audit_lines(settings.log_format):
                with_database(settings, work)
        except RefusedError as error:
            raise click.ClickException(str(error)) from None

    return callback


def known_scopes(authority: Authority, scopes: Collection[str]) -> tuple[str, ...] | None:
    """The scopes of a repeated `--scope`, or None if there was none. A misspelling is refused."""
    if unknown := sorted(set(scopes) - set(authority.resources.scopes)):
        known = ", ".join(authority.resources.scopes) or "none"
        raise RefusedError(f"No resource has the scope {unknown[0]}. The scopes are: {known}.")
    return tuple(scopes) or None


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns."""
    lines = [headings, *([str(cell or "-") for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def moment(seconds: int | None) -> str | None:
    """A stored time, for a table."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}Z" if seconds else None


@contextmanager
def _audit_lines(log_format: str) -> Iterator[None]:
    """What an operator changes is audited too, on standard error."""
    logger = logging.getLogger(AUDIT)
    handler, level = TextLines() if log_format == "text" else JSONLines(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
