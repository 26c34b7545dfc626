"""Argon2id password hashes (RFC 9106), computed off the event loop."""

import asyncio
import re
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from mcp_oauth.errors import RefusedError

MIN_LENGTH = 8
MAX_LENGTH = 1024

# The memory and passes of the RFC's second recommendation. One lane keeps a login to one core.
hasher = PasswordHasher(time_cost=3, memory_cost=65_536, parallelism=1)


async def hash_password(password: str) -> str:
    """The hash to store."""
    return await asyncio.to_thread(hasher.hash, _normal(password))


async def verify_password(stored: str | None, password: str) -> bool:
    """Whether a password is right. With no hash to check, this takes just as long."""
    if stored is None:
        await hash_password(password)
        return False
    try:
        return await asyncio.to_thread(hasher.verify, stored, _normal(password))
    except VerificationError:
        return False


def is_outdated(stored: str) -> bool:
    """Whether a hash was made at other costs than today's."""
    return hasher.check_needs_rehash(stored)


def check_new_password(password: str) -> None:
    """Refuse a password that is too short, or that the login form could not carry."""
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH or re.search(r"[\x00-\x1f\x7f]", password):
        raise RefusedError(
            f"A password needs {MIN_LENGTH} to {MAX_LENGTH} printable characters, on one line."
        )


def _normal(password: str) -> str:
    return unicodedata.normalize("NFKC", password)  # keyboards differ in how they compose accents
