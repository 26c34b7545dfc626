"""An OAuth 2.1 authorization server for Litestar."""
