"""Throwaway PostgreSQL and Redis servers, so that no test can reach a developer's data."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import Process, free_port

ROOT = Path(__file__).parents[2]


def find(*names):
    """The path of the first of these programs that is installed, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [ROOT / ".tools/bin", *os.get_exec_path(), *debian, "/usr/sbin"]
    path = os.pathsep.join(map(str, folders))
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


class Postgres(Process):
    def start(self):
        super().start()
        while self._psql("select 1").returncode and self.process.poll() is None:
            time.sleep(0.05)

    def stop(self, how=signal.SIGINT):  # on SIGTERM it would wait for its clients
        return super().stop(how)

    def create_database(self):
        """Make an empty database, and return its URL."""
        name = f"test_{uuid.uuid4().hex}"
        self._psql(f"create database {name}").check_returncode()
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def _psql(self, statement):
        url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        return subprocess.run([find("psql"), url, "-Xc", statement], capture_output=True)


@contextmanager
def postgres_server(*, durable=False):
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, user)
        init = [find("initdb"), "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(init, user=user, cwd=data, check=True, capture_output=True)
        port = free_port()
        command = [find("postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        command += ["-N", 200, "-c", f"fsync={durable}"]
        with Postgres(command, port=port, user=user, cwd=data) as server:
            yield server


def redis_server():
    port = free_port()
    command = [find("redis-server", "valkey-server"), "--bind", "127.0.0.1", "--port", port]
    server = Process([*command, "--save", ""], port=port)
    server.url = f"redis://127.0.0.1:{port}"
    return server
