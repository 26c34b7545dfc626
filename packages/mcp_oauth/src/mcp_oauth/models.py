"""The tables.

Times are seconds since the epoch, as in the tokens, and scopes are joined by spaces. A `*_hash` is
all that is kept of a credential. A row whose `expires_at` has passed is dead, and will be purged.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from app_kit.database import named_metadata

metadata = named_metadata()

# A user has either a login and a password, or a provider's issuer and subject.
users = Table(
    "oauth_users",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("login", Text, unique=True),
    Column("password_hash", Text),
    Column("issuer", Text),
    Column("subject", Text),
    Column("scope", Text),  # null allows every scope
    Column("disabled", Boolean, nullable=False, default=False),
    UniqueConstraint("issuer", "subject"),
)

clients = Table(
    "oauth_clients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("origin", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("secret_hash", LargeBinary),
    Column("fresh_until", BigInteger),  # of a metadata document
    Column("expires_at", BigInteger, index=True),
)

# One consent, with the code that carries it to the client. `user_id` is no foreign key, here or in
# a session, because the user may live in an app's own table.
grants = Table(
    "oauth_grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("client_id", ForeignKey(clients.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("user_id", Text),  # null for a client that acts for itself
    Column("audience", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("code_hash", LargeBinary, unique=True),
    Column("code_challenge", Text),
    Column("redirect_uri", Text),
    Column("redeemed_at", BigInteger),
    Column("expires_at", BigInteger, nullable=False, index=True),
    Index(None, "user_id", "client_id"),
)

# One reply of the token endpoint. A spent refresh token stays until it expires, to detect reuse.
tokens = Table(
    "oauth_tokens",
    metadata,
    Column("access_hash", LargeBinary, primary_key=True),
    Column("grant_id", ForeignKey(grants.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("scope", Text, nullable=False),
    Column("issued_at", BigInteger, nullable=False),
    Column("access_expires_at", BigInteger, nullable=False),
    Column("refresh_hash", LargeBinary, unique=True),
    Column("refreshed_at", BigInteger),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

keys = Table(
    "oauth_keys",
    metadata,
    Column("generation", Integer, primary_key=True, autoincrement=False),
    Column("public_jwk", JSON, nullable=False),
    Column("encrypted_jwk", LargeBinary, nullable=False),
    Column("signs_from", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
)

sessions = Table(
    "oauth_sessions",
    metadata,
    Column("cookie_hash", LargeBinary, primary_key=True),
    Column("user_id", Text, nullable=False, index=True),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

# Sign-ins that are away at an OpenID provider.
pending_logins = Table(
    "oauth_pending_logins",
    metadata,
    Column("state_hash", LargeBinary, primary_key=True),
    Column("next", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

spent_assertions = Table(
    "oauth_spent_assertions",
    metadata,
    Column("jti_hash", LargeBinary, primary_key=True),
    Column("expires_at", BigInteger, nullable=False, index=True),
)
