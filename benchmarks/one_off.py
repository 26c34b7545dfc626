"""Load whose requests cannot be sent twice, such as a refresh or a booking."""

from collections.abc import Callable

from benchmarks.load import Exchange


class OneOff(Exchange):
    """An exchange that makes its request anew each time."""

    def __init__(self, make: Callable[[], bytes], is_right: Callable[[bytes], bool]) -> None:
        self._make = make
        self.is_right = is_right

    @property
    def request(self) -> bytes:  # type: ignore[override]
        return self._make()
