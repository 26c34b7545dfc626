"""Serving an app with uvicorn, which picks uvloop and httptools."""

import errno
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from app_kit.logs import log_config
from app_kit.settings import Settings, SettingsError


def serve(factory: str, settings: Settings, *, host: str, reload: Sequence[Path] = ()) -> None:
    """Serve the app that `"module:function"` makes, restarting when a file in `reload` changes."""
    uvicorn.run(
        factory,
        factory=True,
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
        reload_includes=["*.po", "*.html", "*.css", "*.js"] if reload else None,
    )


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
