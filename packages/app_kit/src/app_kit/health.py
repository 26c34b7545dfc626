"""`/health/live` and `/health/ready`, for an orchestrator or a load balancer."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

from litestar import Response, Router, get
from sqlalchemy import text

from app_kit.database import Database

Check = Callable[[], Awaitable[bool]]

_TIMEOUT = 2.0

logger = logging.getLogger(__name__)


def health_routes(database: Database, optional: Mapping[str, Check] | None = None) -> Router:
    """Readiness is 503 without the database. A failing `optional` part only makes it degraded."""

    async def query() -> bool:
        async with database.engine.connect() as connection:
            return bool(await connection.scalar(text("SELECT 1")))

    checks = {"database": query, **(optional or {})}

    @get("/live")
    async def live() -> dict[str, str]:
        return {"status": "ok"}

    @get("/ready")
    async def ready() -> Response[dict[str, str]]:
        results = await asyncio.gather(*map(_passes, checks, checks.values()))
        parts = {name: "ok" if ok else "degraded" for name, ok in zip(checks, results, strict=True)}
        if not results[0]:
            return Response({"status": "down", **parts, "database": "down"}, status_code=503)
        return Response({"status": "ok" if all(results) else "degraded", **parts})

    return Router(
        "/health",
        route_handlers=[live, ready],
        include_in_schema=False,
        response_headers={"cache-control": "no-store"},
        opt={"exclude_from_auth": True},
    )


async def _passes(name: str, check: Check) -> bool:
    try:
        async with asyncio.timeout(_TIMEOUT):
            return await check()
    except Exception as error:
        logger.warning("The %s check failed: %r", name, error)  # the answer is public: no cause
        return False
