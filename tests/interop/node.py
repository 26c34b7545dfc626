"""Running the scripts and packages of tests/node."""

import asyncio
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tests.support.services import find

FOLDER = Path(__file__).parents[1] / "node"


def node(script, *arguments):
    program = find("node")
    assert program, "Node is not installed"
    return [program, str(FOLDER / script), *map(str, arguments)]


@asynccontextmanager
async def talking_to(command, **options):
    """A process to talk to by lines. Its errors go to the test's own output."""
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
