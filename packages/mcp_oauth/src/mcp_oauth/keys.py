"""Signing keys, shared by all workers through the database, where they are encrypted."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from cryptography.fernet import InvalidToken
from joserfc import jwk, jws
from sqlalchemy import Executable, delete, or_, select, update

from app_kit.audit import audit
from app_kit.settings import SettingsError
from mcp_oauth.config import MAX_ACCESS_TOKEN_LIFETIME
from mcp_oauth.credentials import cipher
from mcp_oauth.models import keys, tokens
from mcp_oauth.store import Record, Store, now

Algorithm = Literal["ES256", "RS256"]

RELOAD = 10  # seconds for which a worker trusts what it last read
JWKS_MAX_AGE = 300
NOTICE = 900  # a new key is published this long before it signs, which outlasts those two caches


class Keys:
    """Signs access tokens (RFC 9068), and publishes the keys that verify them."""

    def __init__(self, store: Store, secret_keys: Sequence[str]) -> None:
        self._store = store
        self._cipher = cipher(secret_keys, "signing keys")
        self._rows: Sequence[Record] = ()
        self._read_at = 0.0
        self._opened: dict[str, jwk.Key] = {}  # by key id

    async def sign(self, claims: Mapping[str, object]) -> str:
        """An access token with these claims."""
        row = self.signing(await self.published())
        key = self._open(row)
        header = {"alg": row.public_jwk["alg"], "typ": "at+jwt", "kid": key.kid}
        return jws.serialize_compact(header, msgspec.json.encode(claims), key)

    async def published(self) -> Sequence[Record]:
        """The keys that sign, will sign, or may have signed a live token. Newest first."""
        if not 0 <= time.time() - self._read_at < RELOAD:
            rows = await self._read()
            if not rows:  # of workers that start together, one inserts and all read its key
                await self._store.write(self._new_key(1, "ES256", now()))
                rows = await self._read()
            self._rows, self._read_at = rows, time.time()
        return self._rows

    @staticmethod
    def signing(published: Sequence[Record]) -> Record:
        """The one of the published keys that signs now."""
        moment = now()
        return next((row for row in published if row.signs_from <= moment), published[-1])

    async def encrypt_anew(self) -> None:
        """Move every key under the newest secret, so that the older secrets can be dropped."""
        for row in await self.published():
            self._open(row)  # now, before a worker with a newer secret does the same
            await self._store.write(
                update(keys)
                .where(keys.c.generation == row.generation)
                .values(encrypted_jwk=self._cipher.encrypt(self._decrypt(row)))
            )

    async def rotate(self, algorithm: Algorithm | None = None, *, at_once: bool = False) -> None:
        """Bring in a new key. `at_once` destroys the old ones, and ends every access token."""
        self._read_at = 0.0
        newest = (await self.published())[0]
        if not at_once:
            self._decrypt(newest)  # under another secret, the workers could not open the new key
        generation = newest.generation + 1
        older = keys.c.generation < generation
        signs_from = now() if at_once else now() + NOTICE
        retire: list[Executable]
        if at_once:
            live = tokens.c.access_expires_at > now()
            retire = [
                delete(keys).where(older),
                update(tokens).where(live).values(access_expires_at=0),
            ]
        else:
            end = signs_from + RELOAD + MAX_ACCESS_TOKEN_LIFETIME
            retire = [update(keys).where(older, keys.c.expires_at.is_(None)).values(expires_at=end)]
        new_key = self._new_key(generation, algorithm or newest.public_jwk["alg"], signs_from)
        await self._store.write(new_key, *retire)
        self._read_at = 0.0
        audit("oauth.key_rotated", generation=generation, at_once=at_once)

    async def _read(self) -> Sequence[Record]:
        live = or_(keys.c.expires_at.is_(None), keys.c.expires_at > now())
        return await self._store.rows(select(keys).where(live).order_by(keys.c.generation.desc()))

    def _new_key(self, generation: int, algorithm: Algorithm, signs_from: int) -> Executable:
        parameters: Any = {"alg": algorithm, "use": "sig"}
        key: jwk.Key
        if algorithm == "RS256":
            key = jwk.RSAKey.generate_key(2048, parameters, auto_kid=True)
        else:
            key = jwk.ECKey.generate_key("P-256", parameters, auto_kid=True)
        insert = self._store.insert(keys).values(
            generation=generation,
            public_jwk=key.as_dict(private=False),
            encrypted_jwk=self._cipher.encrypt(msgspec.json.encode(key.as_dict(private=True))),
            signs_from=signs_from,
        )
        return insert.on_conflict_do_nothing()

    def _open(self, row: Record) -> jwk.Key:
        key_id = row.public_jwk["kid"]
        if key_id not in self._opened:
            self._opened[key_id] = jwk.import_key(msgspec.json.decode(self._decrypt(row)))
        return self._opened[key_id]

    def _decrypt(self, row: Record) -> bytes:
        try:
            return self._cipher.decrypt(row.encrypted_jwk)
        except InvalidToken:
            raise SettingsError(
                "SECRET_KEY does not open the signing keys. Put the secret that did in "
                "PREVIOUS_SECRET_KEYS or, if it is lost, run the command `keys rotate --now`."
            ) from None
