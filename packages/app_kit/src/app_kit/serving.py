"""Serving an app with uvicorn, which picks uvloop and httptools."""

import errno
import logging
import os
import re
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.config import STARTUP_FAILURE

from app_kit.logs import log_config
from app_kit.settings import Settings, SettingsError, environment

if TYPE_CHECKING:
    from litestar import Litestar

_FACTORY = "MOORAGE_APP_FACTORY"

logger = logging.getLogger(__name__)


def serve(factory: str, settings: Settings, *, host: str, reload: Sequence[Path] = ()) -> None:
    """Serve the app that `"module:function"` makes, restarting when a file in `reload` changes."""
    os.environ[_FACTORY] = factory
    # uvicorn raises the signal again once it has stopped, which would read as a failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    uvicorn.run(
        f"{__name__}:{start_worker.__name__}",
        factory=True,
        http="app_kit.heads:BoundedHeads",
        host=host,
        port=settings.port,
        workers=settings.workers,
        lifespan="on",
        log_config=log_config(settings.log_format, settings.log_level),
        access_log=settings.log_format == "text",  # in production, calls leave an audit line
        server_header=False,
        forwarded_allow_ips=list(settings.trusted_proxies),
        # Longer than a proxy keeps an idle connection, or it would reuse one as we close it.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=settings.shutdown_timeout,
        reload=bool(reload),
        reload_dirs=[str(directory) for directory in reload] or None,
        reload_includes=["*.po", "*.html", "*.css", "*.js", "*.svg"] if reload else None,
    )


def start_worker() -> "Litestar":
    """Make the app, in each process that serves it."""
    logging.captureWarnings(True)  # or they would be the only lines that are not JSON
    flush = _start_telemetry()
    try:
        app: Litestar = resolve_name(os.environ[_FACTORY])()
    except SettingsError as error:
        logger.error("%s", error)
        sys.exit(STARTUP_FAILURE)
    except Exception:  # uvicorn would drop the traceback of a TypeError
        logger.exception("The app cannot start")
        sys.exit(STARTUP_FAILURE)
    app.on_shutdown.extend(flush)
    return app


def _start_telemetry() -> list[Callable[[], None]]:
    os.environ.update({k: v for k, v in environment().items() if k.startswith("OTEL_")})
    if not any(re.fullmatch(r"OTEL_EXPORTER_OTLP_(\w+_)?ENDPOINT", name) for name in os.environ):
        return []
    try:
        from app_kit.telemetry import export_telemetry  # an extra, and slow to import
    except ImportError:
        logger.warning("No telemetry is sent: this app does not install moorage-app-kit[telemetry]")
        return []
    return [export_telemetry()]


def check_can_serve(settings: Settings, host: str) -> None:
    """Refuse, before any slow work, what could not be served."""
    if settings.workers > 1 and not settings.redis_url:
        raise SettingsError(
            "Several workers need REDIS_URL, to share events and rate limits. "
            "Set it, or run one worker."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, settings.port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SettingsError(
                f"Port {settings.port} is already in use. Stop what listens there, "
                "or choose another with --port or PORT."
            ) from None
        raise SettingsError(f"Cannot listen on {host}:{settings.port}: {error.strerror}.") from None
