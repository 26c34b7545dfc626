"""For tests. Nothing here can be reached through a setting."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from argon2 import PasswordHasher, profiles

from mcp_oauth import passwords


@contextmanager
def cheap_passwords() -> Iterator[None]:
    """Hash at Argon2's lowest cost, in this process.

    A server outside the block replaces such a hash with a full one at the user's first sign-in.
    """
    with patch.object(passwords, "hasher", PasswordHasher.from_parameters(profiles.CHEAPEST)):
        yield
