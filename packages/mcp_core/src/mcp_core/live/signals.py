"""Hearing that the process is to stop.

An ASGI app is told only after its server has waited for every open connection, and a stream
stays open until it is told. So we listen for the signal as well, and pass it on.
"""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def on_signal(number: signal.Signals, callback: Callable[[], None]) -> Iterator[None]:
    """Also call `callback`, on the event loop, when a signal that is already handled arrives."""
    previous = signal.getsignal(number)
    if not callable(previous) or threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()
    is_listening = True

    def handle(number: int, frame: FrameType | None) -> None:
        if is_listening:
            loop.call_soon_threadsafe(callback)
        previous(number, frame)

    signal.signal(number, handle)
    try:
        yield
    finally:
        is_listening = False
        if signal.getsignal(number) is handle:
            signal.signal(number, previous)
