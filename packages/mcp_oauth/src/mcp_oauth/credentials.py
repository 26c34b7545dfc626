"""Making credentials, and the forms in which they may be stored."""

import hmac
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from hashlib import sha256

from cryptography.fernet import Fernet, MultiFernet


def new_id() -> str:
    """A name for a row. It is unguessable, but no secret."""
    return secrets.token_hex(16)


def new_credential() -> str:
    """256 random bits. With that many, a fast hash protects a stored copy."""
    return secrets.token_hex(32)


def digest(credential: str) -> bytes:
    """What the database holds in place of a credential."""
    return sha256(credential.encode(errors="surrogatepass")).digest()


def derive(secret: str, purpose: str) -> str:
    """A value that only a holder of `secret` can compute, and that tells nothing of it."""
    return hmac.digest(secret.encode(), purpose.encode(), sha256).hex()


def cipher(secret_keys: Sequence[str], purpose: str) -> MultiFernet:
    """Encrypts with the first secret and decrypts with any, under keys for one purpose alone."""
    keys = (bytes.fromhex(derive(secret, f"mcp_oauth {purpose}")) for secret in secret_keys)
    return MultiFernet([Fernet(urlsafe_b64encode(key)) for key in keys])
