"""Slows the guessing of passwords, without letting a stranger lock the owner out.

No count that strangers can fill ever closes an account. Failures from everywhere only shrink what
each address may try, and a browser that has signed in to the account before has its own allowance.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cryptography.fernet import InvalidToken

from app_kit.rates import RateLimiter
from mcp_oauth.config import DAY, OAuthConfig
from mcp_oauth.credentials import cipher, digest
from mcp_oauth.errors import TooManyRequestsError, UnavailableError

DEVICE_LIFETIME = 365 * DAY
UNDER_ATTACK = "30/15 minutes"  # failures on one account, from all addresses
RATE_UNDER_ATTACK = "2/15 minutes"  # what one address may then try on it
MAX_WAITING = 32  # sign-ins in each worker

_HASHES_AT_ONCE = max(1, min(4, (os.cpu_count() or 1) // 2))


class LoginThrottle:
    """Counts attempts before they are checked, so that parallel guesses gain nothing."""

    def __init__(self, config: OAuthConfig, rates: RateLimiter) -> None:
        self._per_address = config.login_rate_per_address
        self._per_account = config.login_rate_per_account
        self._rates = rates
        self._cipher = cipher(config.secret_keys, "device cookies")
        self.hashing = asyncio.Semaphore(_HASHES_AT_ONCE)
        self._waiting = 0

    @asynccontextmanager
    async def attempt(self, account: str, address: str, device: str) -> AsyncIterator[None]:
        """Check a password in this block. A flood queues here, and leaves the cores to others."""
        if self._waiting >= MAX_WAITING:
            raise UnavailableError(f"{MAX_WAITING} sign-ins are waiting already.")
        self._waiting += 1
        try:
            await self._count(account, address, device)
            async with self.hashing:
                yield
        finally:
            self._waiting -= 1

    async def failed(self, account: str) -> None:
        """Count a wrong password."""
        await self._rates.hit(UNDER_ATTACK, "oauth failures", account)

    async def succeeded(self, account: str, address: str) -> str:
        """Forgive the attempts that led here, and give the cookie that marks this browser."""
        await self._rates.clear(self._per_account, "oauth account", account, address)
        await self._rates.clear(RATE_UNDER_ATTACK, "oauth attacked", account, address)
        await self._rates.clear(self._per_account, "oauth device", account)
        return self._cipher.encrypt(digest(account)).hex()

    async def _count(self, account: str, address: str, device: str) -> None:
        hit = self._rates.hit
        if self._is_known(account, device) and not await hit(
            self._per_account, "oauth device", account
        ):
            return
        if wait := await hit(self._per_address, "oauth address", address):
            raise TooManyRequestsError(f"{self._per_address} sign-ins", wait)
        if wait := await hit(self._per_account, "oauth account", account, address):
            raise TooManyRequestsError(f"{self._per_account} sign-ins", wait)
        wait = await hit(RATE_UNDER_ATTACK, "oauth attacked", account, address)
        if wait and await self._rates.test(UNDER_ATTACK, "oauth failures", account):
            raise TooManyRequestsError(f"{RATE_UNDER_ATTACK} sign-ins", wait)

    def _is_known(self, account: str, device: str) -> bool:
        try:
            return self._cipher.decrypt(bytes.fromhex(device), DEVICE_LIFETIME) == digest(account)
        except (InvalidToken, ValueError):
            return False
