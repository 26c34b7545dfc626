"""`make soak`: mixed traffic on the two-server stack, while each of its parts is restarted."""

import argparse
import signal
import sys

from benchmarks import sample
from tests.support.services import find

PROGRAMS = ("postgres", "valkey-server", "caddy", "docker-compose")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="at least; recoveries may add")
    minutes = parser.parse_args().minutes
    if (run := sample.load("soak.run")) is None:
        sys.exit(f"There is no soak test to run. {sample.GONE}")
    if sys.platform != "linux":
        sys.exit("The soak test reads /proc, so it needs Linux.")
    if missing := [program for program in PROGRAMS if not find(program)]:
        sys.exit(f"The soak test needs {', '.join(missing)}. `.ci/run` installs them.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the stack is stopped too
    sys.exit(0 if run.soak(minutes) else 1)


if __name__ == "__main__":
    main()
