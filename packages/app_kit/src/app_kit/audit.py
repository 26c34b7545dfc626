"""The audit trail: one structured line for each tool call and security event."""

import logging

from app_kit.logs import AUDIT, JSONLines

_logger = logging.getLogger(AUDIT)


def audit(event: str, /, **fields: object) -> None:
    """Log an event on `moorage.audit`. Pass no token, code, password or tool argument.

    A handler of your own finds them as `record.event` and `record.fields`.
    """
    if not _logger.isEnabledFor(logging.INFO):
        return
    handlers = _logger.handlers
    if len(handlers) == 1 and type(handlers[0]) is JSONLines and not _logger.filters:
        handlers[0].write_event(event, fields)
    else:
        text = " ".join([event, *(f"{name}={value!r}" for name, value in fields.items())])
        _logger.info("%s", text, extra={"event": event, "fields": fields})
