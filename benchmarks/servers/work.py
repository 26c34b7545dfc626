"""What every Python server does, and how it is told what to hold. It needs only uvicorn."""

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import uvicorn

RESOURCE = "https://bench.example/mcp"  # only a name, for the tokens' audience
VERBS = ("list", "show", "create", "update", "archive", "export", "approve", "merge")
NOUNS = ("invoice", "customer", "order", "shipment", "refund", "ticket", "contract", "product")


@dataclass(frozen=True)
class Shape:
    """What a server holds, beside the tools that are timed."""

    tools: int = 200
    templates: int = 0
    toolboxes: bool = False
    streams: bool = False
    """Whether replies may be event streams, which costs some peers time."""
    sessions: bool = False
    """Whether a peer may keep a session in its memory, which ties a client to one worker."""
    verifier: str | None = None
    audit: bool = False

    def __str__(self) -> str:
        return json.dumps(asdict(self))


@dataclass
class Total:
    total: int


@dataclass
class Row:
    id: int
    name: str
    email: str
    active: bool
    score: float


ROWS = [Row(n, f"Person {n}", f"p{n}@example.com", n % 2 == 0, n + 0.5) for n in range(10_000)]


def fillers(count: int) -> list[tuple[str, str]]:
    """The names and descriptions of the tools that only make the catalog large."""
    pairs = [(VERBS[n % 8], NOUNS[n // 8 % 8]) for n in range(count)]
    return [
        (f"{verb}_{noun}_{n}", f"{verb.title()} a {noun} in region{n}.")
        for n, (verb, noun) in enumerate(pairs)
    ]


def known_tokens(environment: Mapping[str, str]) -> list[str]:
    """A peer checks a token by finding it among these, which no real verifier could beat."""
    return Path(environment["BENCH_TOKENS"]).read_text().split()


def arguments() -> tuple[int, Shape]:
    return int(sys.argv[1]), Shape(**json.loads(sys.argv[2]))


def serve(app: Any, port: int) -> None:
    lean: dict[str, Any] = {"access_log": False, "proxy_headers": False, "server_header": False}
    uvicorn.run(app, port=port, loop="uvloop", http="httptools", log_level="warning", **lean)
