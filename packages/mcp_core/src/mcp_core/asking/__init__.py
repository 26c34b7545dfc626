"""Asking the user or the client something in the middle of a call.

A question that has no answer yet unwinds the handler. Once the client has answered, the handler
runs again from its start, and this time the question returns.
"""

from mcp_core.asking.interview import CannotAsk, InputRequired, Interview
from mcp_core.asking.questions import DeclinedError, Question, Root

__all__ = ["CannotAsk", "DeclinedError", "InputRequired", "Interview", "Question", "Root"]
