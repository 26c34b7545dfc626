"""The questions and answers of one call, over the several runs of its handler."""

from collections import Counter
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, TypeAlias

import msgspec
from msgspec import Struct

from mcp_core.errors import Interruption, ProtocolError

ANSWER_SECONDS = 600
"""How long a question stays open."""
_MOST_CHANGES = 3

Request: TypeAlias = dict[str, Any]
"""A question on the wire: its `method` and its `params`."""
Answer: TypeAlias = dict[str, Any]


class InputRequired(Interruption):
    """The handler cannot go on until the interview's open questions are answered."""


class CannotAsk(Interruption):
    """Carries the client's fault past the handler's and the app's own error handling."""

    def __init__(self, error: ProtocolError) -> None:
        self.error = error


class Record(Struct, array_like=True):
    """What one run leaves for the next. A question is known by its key and its fingerprint."""

    asked: dict[str, str] = {}
    answered: dict[str, tuple[str, Answer]] = {}
    changes: int = 0
    """How many runs in a row asked something other than what had just been answered."""


class Interview:
    """One run's view. `answers` are the client's, for the questions that `record` says it got."""

    def __init__(self, record: Record | None = None, answers: Mapping[str, Answer] = {}) -> None:
        record = record or Record()
        self._fresh = {k: (mark, answers[k]) for k, mark in record.asked.items() if k in answers}
        self._known = record.answered | self._fresh
        self._changes = record.changes
        self._used: set[str] = set()
        self._times = Counter[str]()
        self.open: dict[str, Request] = {}

    def answer_to(self, request: Request, key: str | None) -> Answer | None:
        """The answer to this very question, or else None, and the question is now open."""
        mark = fingerprint(request)
        first = key = key or f"q-{mark[:12]}"
        while self._times[key]:  # asking the same thing twice takes two answers
            self._times[first] += 1
            key = f"{first}-{self._times[first]}"
        self._times[key] += 1
        if (known := self._known.get(key)) is not None and known[0] == mark:
            self._used.add(key)
            return known[1]
        self.open[key] = request
        return None

    def record(self) -> Record:
        """What the next run needs, once this one has been interrupted."""
        has_changed = bool(self._fresh) and self._used.isdisjoint(self._fresh)
        if (changes := self._changes + 1 if has_changed else 0) >= _MOST_CHANGES:
            raise ProtocolError(
                f"The question changed each of the {changes} times that it was answered, so no "
                "answer counts. Its text must be the same when the handler runs again."
            )
        # An answer that this run passed by is dropped: it may not stand in for a later question.
        answered = {key: self._known[key] for key in self._used}
        asked = {key: fingerprint(request) for key, request in self.open.items()}
        return Record(asked, answered, changes)


def fingerprint(value: object) -> str:
    return blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).hexdigest()
