"""An OAuth resource server: who may call an MCP endpoint or the REST API, and with which scopes."""

from mcp_core.auth.challenges import ChallengeError, InsufficientScopeError
from mcp_core.auth.config import OAuth
from mcp_core.auth.gate import TOKEN_KEY, Gate, unauthorized
from mcp_core.auth.introspection import IntrospectionVerifier
from mcp_core.auth.issuer import IssuerUnavailableError
from mcp_core.auth.jwt import JWTVerifier
from mcp_core.auth.rest import BearerAuth
from mcp_core.auth.scopes import require_scopes, scopes_of, verified_token

__all__ = [
    "TOKEN_KEY",
    "BearerAuth",
    "ChallengeError",
    "Gate",
    "InsufficientScopeError",
    "IntrospectionVerifier",
    "IssuerUnavailableError",
    "JWTVerifier",
    "OAuth",
    "require_scopes",
    "scopes_of",
    "unauthorized",
    "verified_token",
]
