"""The first step of docker-compose.yml: fill the volumes `auth`, `app` and `postgres`.

Each service mounts only its own. A secret is generated once, and the app's scopes are copied to the
authorization server at every start.
"""

import json
import os
import sys
from pathlib import Path

from app_kit.settings import GENERATED, new_secret, read_env_file, write_generated
from bookings.scopes import DEFAULT_SCOPES, SCOPES

SERVERS = ("auth", "app")  # each is also the name of a PostgreSQL role and of its database


def main(root: Path) -> None:
    os.umask(0o077)
    for server in SERVERS:
        kept_setting(root / server, "SECRET_KEY")
    resource = {
        "url": f"{os.environ['PUBLIC_URL'].lower()}/mcp",
        "name": "Bookings",
        "scopes": SCOPES,
        "default_scopes": DEFAULT_SCOPES,
    }
    write_generated(root / "auth", {"OAUTH_RESOURCES": json.dumps([resource])})
    shared = kept_setting(root / "auth", "INTROSPECTION_CLIENT_SECRET")
    write_generated(root / "app", {"AUTH_CLIENT_SECRET": shared})
    kept_file(root / "auth/first-password", new_secret()[:24])

    script = ""
    for server in SERVERS:
        password = kept_file(root / server / "pgpass", f"*:*:*:{server}:{new_secret()}")[-64:]
        script += (
            f"CREATE ROLE {server} LOGIN PASSWORD '{password}';\n"
            f"CREATE DATABASE {server} OWNER {server};\n"
            f"REVOKE ALL ON DATABASE {server} FROM PUBLIC;\n"
        )
    os.umask(0o022)  # PostgreSQL reads these as another user
    kept_file(root / "postgres/databases.sql", script)
    kept_file(root / "postgres/password", new_secret())


def kept_setting(directory: Path, name: str) -> str:
    value = read_env_file(directory / GENERATED).get(name) or new_secret()
    write_generated(directory, {name: value})
    return value


def kept_file(path: Path, text: str) -> str:
    if not path.exists():
        path.write_text(f"{text}\n")
    return path.read_text().strip()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
