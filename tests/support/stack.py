"""docker-compose.yml, run as processes on loopback, with no container engine.

Commands, variables, health checks and start order all come from the file. A volume becomes a
folder, a service's name and port become a free port, and an image becomes the local program.
"""

import json
import os
import re
import shutil
import signal
import tempfile
import time
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

from tests.support.commands import BIN, clean_environment, run
from tests.support.servers import Process, free_port
from tests.support.services import ROOT, find

_PORTS = {"postgres": "5432", "valkey": "6379"}  # inside the container; every other is 8000


def compose_services(directory, **variables):
    """The services as Compose reads them, from a copy that has none of the developer's `.env`."""
    shutil.copy(ROOT / "docker-compose.yml", directory)
    shutil.copytree(ROOT / "infra", directory / "infra", dirs_exist_ok=True)
    command = [find("docker-compose"), "--project-name", "stack", "config", "--format", "json"]
    return json.loads(run(*command, cwd=directory, env=variables).stdout)["services"]


@contextmanager
def running_stack(**settings):
    """Bring the whole stack up. `settings` go to both servers, as `.env.auth` and `.env.app`."""
    with tempfile.TemporaryDirectory() as directory, ExitStack() as running:
        stack = Stack(Path(directory), running, settings)
        stack.up()
        yield stack


class Stack:
    """`url` is the proxy. `parts` holds the `Process` of each service that stays up, by name."""

    def __init__(self, directory, running, settings):
        self.directory = directory
        self.parts = {}
        self._running = running
        self._admin_port = free_port()
        directory.chmod(0o711)  # PostgreSQL may run as another user
        for name in (".env.auth", ".env.app"):
            (directory / name).write_text("".join(f"{k}='{v}'\n" for k, v in settings.items()))
        public_port = free_port()
        self.services = compose_services(directory, PORT=public_port)
        self._ports = {name: free_port() for name in self.services} | {"proxy": public_port}
        self.url = f"http://127.0.0.1:{public_port}"

    def up(self):
        """Like `docker compose up --wait`: runs each job again, and starts what is not running."""
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        order = TopologicalSorter(needs)
        order.prepare()
        while order.is_active():
            names = order.get_ready()
            for name in names:
                if "restart" not in self.services[name]:
                    self.exec(name, *self.services[name]["command"])
                elif name not in self.parts:
                    self._start(name)
            order.done(*names)

    def restart(self, name, how=None):
        """Stop a service, gracefully or with the signal `how`, and start it until it is healthy."""
        part = self.parts[name]
        part.stop(how or (signal.SIGINT if name == "postgres" else signal.SIGTERM))
        part.start()
        self.wait_until_healthy(name)

    def wait_until_healthy(self, name):
        _, *test = self.services[name]["healthcheck"]["test"]
        deadline = time.monotonic() + 60
        while (result := self.exec(name, *test, check=False)).returncode:
            assert time.monotonic() < deadline, f"{result}\n{self.parts[name].output}"
            time.sleep(0.2)

    def exec(self, name, *command, **options):
        """Like `docker compose exec`."""
        command, env = self._command(name, command), self._environment(name)
        return run(*command, cwd=self.directory, env=env, **options)

    @property
    def admin_password(self):
        return self.exec("auth", "cat", "/secrets/first-password").stdout.strip()

    def _start(self, name):
        if name == "postgres":
            self._start_postgres()
        else:
            command = self._command(name, self.services[name]["command"])
            self._launch(name, command, env=clean_environment(**self._environment(name)))

    def _launch(self, name, command, **popen):
        part = Process(command, port=self._ports[name], cwd=self.directory, **popen)
        self.parts[name] = self._running.enter_context(part)
        self.wait_until_healthy(name)

    def _start_postgres(self):
        """Do what the official image does: initialise with the password, then run the scripts."""
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        password = Path(self._environment("postgres")["POSTGRES_PASSWORD_FILE"])
        data = self._mounts("postgres")["/var/lib/postgresql"]
        if user:
            shutil.chown(data, user)
        init = [find("initdb"), "-D", data, "-U", "postgres", "-A", "scram-sha-256", "-E", "UTF8"]
        run(*init, "--no-sync", "--pwfile", password, cwd=self.directory, user=user)
        port = self._ports["postgres"]
        command = [find("postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        self._launch("postgres", command, user=user)
        self._running.callback(self.parts["postgres"].stop, signal.SIGINT)  # waits for no client
        psql = [find("psql"), f"postgresql://postgres@127.0.0.1:{port}", "-Xv", "ON_ERROR_STOP=1"]
        for script in password.parent.glob("*.sql"):
            run(*psql, "-f", script, cwd=data, env={"PGPASSWORD": password.read_text().strip()})

    def _command(self, name, command):
        program, *arguments = (self._local(name, str(part)) for part in command)
        return [shutil.which(program, path=BIN) or find(program) or program, *arguments]

    def _environment(self, name):
        declared = self.services[name].get("environment", {})
        local = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        if name == "proxy":
            state = self._mounts(name)["/data"]
            local |= {"BIND": "127.0.0.1", "XDG_CONFIG_HOME": state, "XDG_DATA_HOME": state}
        return {key: self._local(name, value) for key, value in declared.items()} | local

    def _mounts(self, name):
        """The folder or file here for each path in the container."""
        mounts = {}
        for volume in self.services[name].get("volumes", []):
            if "source" in volume:
                mounts[volume["target"]] = path = self.directory / volume["source"]
                if volume["type"] == "volume":
                    path.mkdir(exist_ok=True)
        if name == "setup":  # its volumes sit side by side in one folder
            for target, path in mounts.items():
                link = self.directory / target.lstrip("/")
                link.parent.mkdir(exist_ok=True)
                if not link.exists():
                    link.symlink_to(path)
            mounts = {"/secrets": self.directory / "secrets", "/infra": self.directory / "infra"}
        return mounts

    def _local(self, name, text):
        """Rewrite the addresses and paths that the container `name` would see."""
        local = {
            **{f"{o}:{_PORTS.get(o, 8000)}": f"127.0.0.1:{p}" for o, p in self._ports.items()},
            **self._mounts(name),
            _PORTS.get(name, "8000"): self._ports[name],
            "2019": self._admin_port,
            "0.0.0.0": "127.0.0.1",
        }
        pattern = rf"(?<![\w-])({'|'.join(map(re.escape, local))})(?![\w-])"
        return re.sub(pattern, lambda match: str(local[match[0]]), text)
