"""`moorage dev` as a real process, entered the way that its greeting says."""

import re
import time
from contextlib import contextmanager

from tests.support.commands import clean_environment
from tests.support.servers import Process, free_port
from tests.support.signin import Person, signed_in


@contextmanager
def dev_server(*command, cwd, **variables):
    """Run the command until it has greeted. The process gains `mcp_url` and `login`."""
    port = free_port()
    with Process(command, port=port, cwd=cwd, env=clean_environment(PORT=port, **variables)) as dev:
        wait_for(dev, "Connect")
        dev.mcp_url = re.search(r"MCP URL +(.+)", dev.output)[1]
        dev.login = re.search(r"Sign in +(.+)", dev.output)[1].split(" / ")
        yield dev


def wait_for(process, text, times=1):
    deadline = time.monotonic() + 60
    while process.output.count(text) < times:
        assert time.monotonic() < deadline, process.output
        time.sleep(0.05)


async def tool_names(dev):
    """What the official client is offered once the demo user has signed in."""
    async with signed_in(dev.mcp_url, Person(*dev.login)) as client:
        return {tool.name for tool in (await client.list_tools()).tools}
