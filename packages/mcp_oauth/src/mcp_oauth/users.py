"""People: built-in accounts, accounts from OpenID providers, and an app's own directory."""

from collections.abc import Collection, Sequence

from sqlalchemy import Executable, delete, or_, select, update

from app_kit.audit import audit
from mcp_oauth import passwords
from mcp_oauth.config import OAuthConfig, User
from mcp_oauth.credentials import new_id
from mcp_oauth.errors import RefusedError
from mcp_oauth.grants import revocation
from mcp_oauth.models import grants, sessions, users
from mcp_oauth.names import display_name, login_name
from mcp_oauth.store import Record, Store

MAX_NAME = 254  # the longest email address


class Users:
    """The accounts in our table, and behind them the app's directory if it has one."""

    def __init__(self, store: Store, config: OAuthConfig) -> None:
        self._store = store
        self._directory = config.users
        self._issuers = {None, *(provider.issuer for provider in config.providers)}

    async def get(self, user_id: str) -> User | None:
        """A user who may sign in now."""
        row = await self._store.row(select(users).where(users.c.id == user_id))
        return await self.resolve(user_id, row)

    async def resolve(self, user_id: str, row: Record | None) -> User | None:
        """`get`, for a caller whose own query has joined the user's columns."""
        if row is None or row.name is None:
            return await self._directory.get(user_id) if self._directory else None
        if row.disabled or row.issuer not in self._issuers:
            return None
        return User(user_id, row.name, None if row.scope is None else frozenset(row.scope.split()))

    async def authenticate(self, username: str, password: str) -> User | None:
        """The user with these credentials."""
        if self._directory:
            return await self._directory.authenticate(username, password)
        row = await self.with_login(username)
        stored = row.password_hash if row else None
        if not await passwords.verify_password(stored, password) or row is None:
            return None
        row = await self.with_login(username)
        if row is None or row.password_hash != stored:  # changed while we checked
            return await self.authenticate(username, password)
        if passwords.is_outdated(row.password_hash) and not await self._store.write(
            update(users)
            .where(users.c.id == row.id, users.c.password_hash == stored)
            .values(password_hash=await passwords.hash_password(password))
        ):  # or while we hashed it anew
            return await self.authenticate(username, password)
        return await self.resolve(row.id, row)

    async def with_login(self, name: str) -> Record | None:
        """The built-in account that signs in under a name."""
        return await self._store.row(select(users).where(users.c.login == login_name(name)))

    async def has_password(self, user: User) -> bool:
        """Whether the user's password is ours to change."""
        row = None if self._directory else await self.with_login(user.name)
        return row is not None and row.id == user.id

    async def id_of(self, name: str) -> str:
        """The id of the user whom an operator means by a login, an id or a provider's name."""
        query = select(users.c.id).where(or_(users.c.id == name, users.c.name == name))
        row = await self.with_login(name)
        rows = [row] if row else await self._store.rows(query)
        if len(rows) > 1:
            raise RefusedError(f"Several users are named {name}. Give the id.")
        if rows:
            return str(rows[0].id)
        if self._directory and await self._directory.get(name):
            return name
        raise RefusedError(f"There is no user {name}.")

    async def all(self) -> Sequence[Record]:
        """Every account in our table."""
        return await self._store.rows(select(users).order_by(users.c.name))

    async def add(
        self, name: str, password: str, scopes: Collection[str] | None = None
    ) -> User | None:
        """Add a built-in account. If the name is taken, change nothing and return None."""
        if self._directory:
            raise RefusedError("This server signs in the app's own users. Add the user there.")
        name = name.strip()
        if not name or name != display_name(name, MAX_NAME):
            raise RefusedError(f"A name needs 1 to {MAX_NAME} printable characters.")
        passwords.check_new_password(password)
        user = User(new_id(), name, None if scopes is None else frozenset(scopes))
        insert = self._store.insert(users).values(
            id=user.id,
            name=name,
            login=login_name(name),
            password_hash=await passwords.hash_password(password),
            scope=_joined(scopes),
        )
        if not await self._store.write(insert.on_conflict_do_nothing()):
            return None
        audit("oauth.user_added", user=user.id, name=name)
        return user

    async def admit(
        self, issuer: str, subject: str, name: str, scopes: Collection[str] | None
    ) -> User | None:
        """The account of a provider's user, made or brought up to date. None if it is disabled."""
        current = {"name": display_name(name, MAX_NAME), "scope": _joined(scopes)}
        upsert = (
            self._store.insert(users)
            .values(id=new_id(), issuer=issuer, subject=subject, **current)
            .on_conflict_do_update(index_elements=["issuer", "subject"], set_=current)
            .returning(users)
        )
        async with self._store.transaction() as connection:
            row = (await connection.execute(upsert)).one()
        return await self.resolve(row.id, row)

    async def turn_away(self, issuer: str, subject: str) -> None:
        """End the access of a provider's user whom no rule admits any longer."""
        query = select(users.c.id).where(users.c.issuer == issuer, users.c.subject == subject)
        if row := await self._store.row(query):
            await self._store.write(*_sign_out(row.id))

    async def set_password(self, user_id: str, password: str, *, disconnect: bool = True) -> None:
        """Change a password, sign every browser out, and with `disconnect` every app."""
        passwords.check_new_password(password)
        row = await self._store.row(select(users.c.login).where(users.c.id == user_id))
        if row is None or row.login is None:
            raise RefusedError("This user's password is not kept here.")
        stored = await passwords.hash_password(password)
        change = update(users).where(users.c.id == user_id).values(password_hash=stored)
        browsers, apps = _sign_out(user_id)
        await self._store.write(change, browsers, *([apps] if disconnect else []))
        audit("oauth.password_changed", user=user_id, disconnected=disconnect)

    async def set_scopes(self, user_id: str, scopes: Collection[str] | None) -> None:
        """Set all that a user may be granted. Tokens that hold more stop working."""
        await self._change(update(users).where(users.c.id == user_id).values(scope=_joined(scopes)))
        audit("oauth.user_scopes_set", user=user_id, scope=_joined(scopes))

    async def disable(self, user_id: str) -> None:
        """Sign a user out everywhere, and keep them out."""
        change = update(users).where(users.c.id == user_id).values(disabled=True)
        await self._change(change, *_sign_out(user_id))
        audit("oauth.user_disabled", user=user_id)

    async def enable(self, user_id: str) -> None:
        """Let a disabled user sign in again."""
        await self._change(update(users).where(users.c.id == user_id).values(disabled=False))
        audit("oauth.user_enabled", user=user_id)

    async def remove(self, user_id: str) -> None:
        """Delete an account, and sign it out everywhere."""
        await self._change(delete(users).where(users.c.id == user_id), *_sign_out(user_id))
        audit("oauth.user_removed", user=user_id)

    async def _change(self, change: Executable, *consequences: Executable) -> None:
        async with self._store.transaction() as connection:
            if not (await connection.execute(change)).rowcount:
                raise RefusedError("This user's account is not kept here.")
            for statement in consequences:
                await connection.execute(statement)


def _sign_out(user_id: str) -> tuple[Executable, Executable]:
    browsers = delete(sessions).where(sessions.c.user_id == user_id)
    return browsers, revocation(grants.c.user_id == user_id)


def _joined(scopes: Collection[str] | None) -> str | None:
    return None if scopes is None else " ".join(sorted(scopes))
