"""The least app that `CommandLine` can run, as `python -m tests.app_kit.tiny_app`."""

import asyncio
import os
from pathlib import Path

from litestar import Litestar, Request, get
from litestar.params import FromQuery
from opentelemetry import metrics, trace
from sqlalchemy import Column, Integer, Table

from app_kit.commands import CommandLine
from app_kit.database import named_metadata
from app_kit.litestar_logging import ProcessLogging
from app_kit.migrations import Migrations
from app_kit.settings import Settings

NAME = "tests.app_kit.tiny_app"

notes = Table("notes", named_metadata(), Column("id", Integer, primary_key=True))
migrations = Migrations(Path("versions"), notes.metadata, "tiny_version")
main = CommandLine(
    "Tiny.", settings=Settings, app=f"{NAME}:create_app", migrations=[f"{NAME}:migrations"]
)
main.add_lazy("later", f"{NAME}:main", "A command that is imported when used.")


@get("/who")
async def who(request: Request, after: FromQuery[float] = 0) -> dict[str, object]:
    await asyncio.sleep(after)
    metrics.get_meter(NAME).create_counter("tiny.asked").add(1)
    with trace.get_tracer(NAME).start_as_current_span("tiny span"):
        return {"client": request.client.host, "worker": os.getpid()}


@get("/crash")
async def crash() -> None:
    raise KeyError("on purpose")


def create_app():
    return Litestar([who, crash], logging_config=ProcessLogging())


if __name__ == "__main__":
    main(prog_name="tiny")
