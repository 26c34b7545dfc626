"""Calling a function that the app may have written plain or async."""

from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def settle(value: T | Awaitable[T]) -> T:
    return await value if isinstance(value, Awaitable) else value
