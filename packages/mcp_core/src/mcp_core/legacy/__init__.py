"""Everything that differs for the revisions before 2026-07-28, which open with `initialize`."""

from mcp_core.legacy.exchange import answer, answer_without_body, is_legacy

__all__ = ["answer", "answer_without_body", "is_legacy"]
