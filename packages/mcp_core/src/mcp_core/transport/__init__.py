"""Streamable HTTP: admit a request, read its message, and reply in JSON or as a stream."""
