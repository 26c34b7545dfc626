"""Makes Litestar log through the process's own configuration, which its default would replace."""

import logging
from typing import cast

from litestar.logging import LoggingConfig
from litestar.types.callable_types import GetLogger


class ProcessLogging(LoggingConfig):
    """For `Litestar(logging_config=ProcessLogging())`. Logs each crash, and no 4xx."""

    def __init__(self) -> None:
        super().__init__(log_exceptions="always", disable_stack_trace={*range(400, 500)})

    def configure(self) -> GetLogger:
        return cast("GetLogger", logging.getLogger)
