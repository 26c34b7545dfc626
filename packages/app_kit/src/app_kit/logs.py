"""Logging to standard error: JSON lines in production, readable ones in development."""

import logging
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TextIO

import msgspec

AUDIT = "moorage.audit"

# Below these levels, the libraries log tokens, SQL parameters or URLs with their query strings.
_FLOORS = {
    "aiosqlite": "WARNING",
    "alembic": "WARNING",
    "authlib": "INFO",
    "httpcore": "WARNING",
    "httpcore2": "WARNING",
    "httpx": "WARNING",
    "httpx2": "WARNING",
    "sqlalchemy": "WARNING",
    "watchfiles": "WARNING",
}
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_encode = msgspec.json.Encoder(enc_hook=str).encode
_now = datetime.now


def log_config(log_format: str, level: str) -> dict[str, Any]:
    """A `logging.config.dictConfig` for the whole process. Audit lines are kept at any level."""
    readable = log_format == "text"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "filters": {"no_query": {"()": _NoQuery}},
        "handlers": {"lines": {"()": TextLines if readable else JSONLines}},
        "root": {"level": level.upper(), "handlers": ["lines"]},
        "loggers": {
            **{name: {"level": floor} for name, floor in _FLOORS.items()},
            "uvicorn.access": {"filters": ["no_query"]},
            AUDIT: {"level": "INFO", "handlers": ["lines"], "propagate": False},
        },
    }


class JSONLines(logging.StreamHandler[TextIO]):
    """Writes a record, with its `extra` fields, as one JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC)
        line = {"time": at, "level": record.levelname.lower(), "logger": record.name}
        extra = {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if record.name == AUDIT and "fields" in extra:  # the same line as `write_event` writes
            return _json(line | {"event": extra.get("event"), **extra["fields"]})
        if record.exc_info:
            extra["exception"] = logging.Formatter().formatException(record.exc_info)
        return _json(line | {"message": record.getMessage(), **extra} | line)

    def write_event(self, event: str, fields: Mapping[str, object]) -> None:
        """Write an audit line without building a record, which costs more than the write."""
        line = {"time": _now(UTC), "level": "info", "logger": AUDIT, "event": event, **fields}
        try:
            self.stream.write(_json(line) + "\n")
        except OSError:
            self.handleError(logging.makeLogRecord({"msg": event}))


class TextLines(logging.StreamHandler[TextIO]):
    """Writes a record for a person at a terminal."""

    def __init__(self) -> None:
        super().__init__(sys.stderr)
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%H:%M:%S"))


class _NoQuery(logging.Filter):
    """Keeps authorization codes and `state` out of uvicorn's access log."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.args = tuple(
            part.partition("?")[0] if isinstance(part, str) else part for part in record.args or ()
        )
        return True


def _json(line: Mapping[str, object]) -> str:
    try:
        return _encode(line).decode()
    except (TypeError, ValueError):  # a lone surrogate, or a key that JSON cannot hold
        return _encode({key: _encodable(value) for key, value in line.items()}).decode()


def _encodable(value: object) -> object:
    try:
        return msgspec.Raw(_encode(value))
    except (TypeError, ValueError):
        return str(value).encode(errors="backslashreplace").decode()
