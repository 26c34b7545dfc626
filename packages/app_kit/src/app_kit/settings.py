"""Settings, read once at start-up. The field `public_url` is the setting `PUBLIC_URL`.

The environment wins over `.env`, which wins over `DATA_DIR/generated.env`. An empty value counts
as unset. The same checks apply everywhere: development passes them with a generated secret.
"""

import io
import os
import re
import secrets
from collections.abc import Mapping
from ipaddress import ip_network
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin
from urllib.parse import urlsplit

import msgspec
from dotenv import dotenv_values, set_key
from dotenv.parser import parse_stream
from msgspec import Meta
from msgspec.structs import FieldInfo, force_setattr

from app_kit.urls import canonical_url, is_loopback

GENERATED = "generated.env"
_DATA_DIR = Path(".data")
_MAKE_A_SECRET = "Set it to the output of `openssl rand -hex 32`."
_CURLY_QUOTES = ("\u2018", "\u201c", "\u201e")
_PLACEHOLDER = re.compile(r"change.?(me|this|it)|replace.?me|placeholder|example|insecure|your.?se")


class SettingsError(Exception):
    """A setting is missing or wrong. The message names it and the fix, and never holds a value."""


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """What every app needs.

    A subclass adds fields. A field's `Meta(description=...)` is shown as the fix when it is missing
    or wrong, and a `tuple` field is written with commas.
    """

    secret_key: Annotated[
        str, Meta(description=f"{_MAKE_A_SECRET} In development, run `moorage dev` first.")
    ]
    public_url: Annotated[
        str, Meta(description="Set it to the URL that clients use, such as https://example.com.")
    ]
    previous_secret_keys: tuple[str, ...] = ()
    data_dir: Path = _DATA_DIR
    database_url: str = ""  # by default, a SQLite file in `data_dir`
    redis_url: str | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] = 8000
    workers: Annotated[int, Meta(ge=1)] = 1
    trusted_proxies: tuple[str, ...] = ("127.0.0.1", "::1")
    shutdown_timeout: Annotated[int, Meta(ge=0)] = 20
    log_format: Annotated[Literal["json", "text"], Meta(description="Use json or text.")] = "json"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Meta(description="Use debug, info, warning or error."),
    ] = "info"

    def __post_init__(self) -> None:
        check_secret("SECRET_KEY", self.secret_key)
        force_setattr(self, "public_url", checked_url("PUBLIC_URL", self.public_url))
        if not self.database_url:
            file = self.data_dir.absolute() / "moorage.sqlite3"
            force_setattr(self, "database_url", f"sqlite:///{file}")
        if not re.match(r"sqlite:///(?!:memory:).|postgres(ql)?://", self.database_url):
            raise SettingsError(
                "DATABASE_URL is wrong. Use postgresql://user:password@host/name or sqlite:///file."
            )
        if self.redis_url and not _is_redis_url(self.redis_url):
            raise SettingsError("REDIS_URL is wrong. Use redis://host:6379, or rediss:// for TLS.")
        try:
            for proxy in set(self.trusted_proxies) - {"*"}:
                ip_network(proxy)
        except ValueError:
            raise SettingsError(
                "TRUSTED_PROXIES is wrong. List addresses or networks, such as 10.0.0.0/8."
            ) from None

    def __repr__(self) -> str:
        # Tracebacks and error trackers print this, and most fields can hold a credential.
        return f"{type(self).__name__}(public_url={self.public_url!r}, ...)"

    @property
    def secret_keys(self) -> tuple[str, ...]:
        """Newest first: seal with the first, and open with any."""
        return (self.secret_key, *self.previous_secret_keys)


S = TypeVar("S", bound=Settings)


def load_settings(cls: type[S]) -> S:
    """Read `cls` from the environment, `.env` and the generated secrets."""
    values = environment()
    miswritten = {name.upper(): name for name in _without_empty(read_env_file(Path(".env")))}
    fields: dict[str, Any] = {}
    problems = []
    for field in msgspec.structs.fields(cls):
        name = field.name.upper()
        try:
            if name in values:
                fields[field.name] = _convert(values[name], field)
            elif name in miswritten:  # it would quietly take its default
                problems.append(f"{name} is written {miswritten[name]} in .env. Use capitals.")
            elif field.required:
                problems.append(f"{name} is not set. {_fix(field)}")
        except msgspec.ValidationError as error:
            expected = f"{error}." if str(error).startswith("Expected") else ""
            expected = "Use true or false." if "`bool" in expected else expected
            problems.append(f"{name} is wrong. {_fix(field) or expected}")
    if problems:
        raise SettingsError("\n".join(problems))
    return cls(**fields)


def environment() -> dict[str, str]:
    """Every variable that settings are read from."""
    return _without_empty(read_env_file(data_dir() / GENERATED)) | explicit_environment()


def explicit_environment() -> dict[str, str]:
    """The variables that a person has set: those of the process, over those of `.env`."""
    return _without_empty(read_env_file(Path(".env"))) | _without_empty(os.environ)


def data_dir() -> Path:
    """`DATA_DIR`, for use before there are valid settings."""
    return Path(explicit_environment().get("DATA_DIR", _DATA_DIR)).expanduser()


def read_env_file(path: Path) -> dict[str, str | None]:
    """The variables in a file like `.env`, or none if there is no such file."""
    if not path.exists() or path.is_dir():  # `.env` is also a common name for a virtualenv
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        line = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
        # python-dotenv skips such a line, and the setting would quietly take its default.
        if binding.error or (binding.key and binding.value is None):
            raise SettingsError(f"{path}, line {line}: write NAME=value, and close any quote.")
        if binding.key and source.partition("=")[2].lstrip().startswith(_CURLY_QUOTES):
            raise SettingsError(
                f"{path}, line {line}: replace the curly quotes with straight ones."
            )
    return dotenv_values(stream=io.StringIO(text))


def write_generated(directory: Path, values: Mapping[str, str]) -> None:
    """Set variables in the directory's `generated.env`, which only its owner can read."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = directory / GENERATED
    path.touch(mode=0o600)
    for name, value in values.items():
        set_key(path, name, value)


def new_secret() -> str:
    """256 random bits, in characters that need no quoting in a URL or a shell."""
    return secrets.token_hex(32)


def check_secret(name: str, value: str) -> None:
    """Refuse a secret that is short, repetitive or a placeholder."""
    if len(value) < 32 or len(set(value)) < 6 or _PLACEHOLDER.search(value.lower()):
        raise SettingsError(f"{name} is a placeholder or under 32 characters. {_MAKE_A_SECRET}")


def checked_url(name: str, value: str) -> str:
    """The canonical form of a URL that clients will send tokens or passwords to."""
    try:
        url = canonical_url(value)
    except ValueError:
        url = None
    if url is None or "?" in url:
        raise SettingsError(f"{name} is wrong. Use a plain URL, such as https://example.com.")
    if url.startswith("http:") and not is_loopback(url):
        raise SettingsError(f"{name} is on plain HTTP. Use https://, or a loopback address.")
    return url


def _without_empty(variables: Mapping[str, str | None]) -> dict[str, str]:
    # A secret that was saved with `echo`, or on Windows, ends in a line break.
    return {name: text for name, value in variables.items() if (text := (value or "").strip())}


def _is_redis_url(url: str) -> bool:
    try:
        return url.startswith(("redis://", "rediss://")) and urlsplit(url).port != 0
    except ValueError:
        return False


def _convert(text: str, field: FieldInfo) -> Any:
    kind = field.type
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = get_args(kind)[0]
    value: object = text
    if get_origin(kind) in (tuple, list, set, frozenset):
        value = [item.strip() for item in text.split(",") if item.strip()]
    elif get_origin(kind) is Literal and text not in get_args(kind):
        value = text.lower()
    return msgspec.convert(
        value, field.type, strict=False, dec_hook=lambda cls, path: cls(path).expanduser()
    )


def _fix(field: FieldInfo) -> str:
    notes = (note.description for note in get_args(field.type) if isinstance(note, Meta))
    return next(filter(None, notes), "")
