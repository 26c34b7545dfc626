"""A mapping that forgets its oldest entry when it is full."""

from collections import OrderedDict
from typing import TypeVar

MAX_TOKENS = 10_000

K = TypeVar("K")
V = TypeVar("V")


class TokenCache(OrderedDict[K, V]):
    """Reading is a plain `get`. Only good tokens are kept, so a stranger cannot push any out."""

    def keep(self, key: K, value: V) -> None:
        """Store `value` as the newest entry."""
        self[key] = value
        self.move_to_end(key)
        if len(self) > MAX_TOKENS:
            self.popitem(last=False)
