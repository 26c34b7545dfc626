"""Standard output is for a command's own answer: the protocol, or JSON for a script."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import pairwise
from pathlib import Path


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """For running the app's code. It covers C extensions and child processes too."""
    sys.stdout.flush()
    real = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(real, 1)
        os.close(real)


def divert_while_litestar_loads(commands: Collection[str]) -> ExitStack:
    """Under `litestar ... mcp COMMAND`, print to standard error until the stack is closed.

    Litestar imports the app before it runs a command. All that it does earlier is import the
    commands' entry points, so this must be called at import.
    """
    stack = ExitStack()
    program = Path(sys.argv[0])
    is_litestar = "litestar" in (program.stem, program.parent.name)  # also `python -m litestar`
    if is_litestar and any(a == "mcp" and b in commands for a, b in pairwise(sys.argv)):
        stack.enter_context(printing_to_stderr())
    return stack
