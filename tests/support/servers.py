"""Real servers on loopback: an app in this process, or any command as a process of its own."""

import asyncio
import atexit
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, nullcontext, suppress
from random import SystemRandom

import uvicorn

_PORTS = range(20_000, 32_000)  # below those that the system gives to outgoing connections
_claims = []
atexit.register(lambda: [claim.close() for claim in _claims])


def free_port():
    """A port that stays free. Holding its UDP twin for a while keeps other test runs off it."""
    for port in SystemRandom().sample(_PORTS, 100):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        if len(_claims) > 64:
            _claims.pop(0).close()
        return port
    raise RuntimeError("There is no free port.")


class _Server(uvicorn.Server):
    def capture_signals(self):
        return nullcontext()


@asynccontextmanager
async def serve(app, port=0):
    """Serve an ASGI app on the running loop, and yield its URL.

    An app that must know its own URL takes a port from `free_port()` first.
    """
    config = uvicorn.Config(
        app, port=port, log_config=None, lifespan="on", ws="none", timeout_graceful_shutdown=2
    )
    config.load()
    server = _Server(config)
    server.lifespan = config.lifespan_class(config)
    try:
        await server.startup()
    except SystemExit as failure:  # which would break the fixtures of every later test
        raise RuntimeError("The server did not start. Its log says why.") from failure
    ticking = asyncio.create_task(server.main_loop())
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        ticking.cancel()
        await server.shutdown()


class Process:
    """A command that listens on `port`. It can be stopped, killed and started again."""

    def __init__(self, command, *, port, **popen):
        self.command = [str(part) for part in command]
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self._popen = popen

    def __enter__(self):
        self._log = tempfile.TemporaryFile("a+b")
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        with self._log:
            self.stop()

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def start(self):
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **self._popen,
        )
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            time.sleep(0.05)
        raise RuntimeError(f"{self.command} never listened on {self.port}:\n{self.output}")

    def stop(self, how=signal.SIGTERM):
        """Signal the process, wait for it, end whatever it left, and return its exit code."""
        self.process.send_signal(how)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        return self.process.wait()
