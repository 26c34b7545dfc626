"""Runs the project's commands as a user would, but never on the developer's own settings."""

import os
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
# What a shell, pip, uv or npm needs in order to work. No setting of ours is among them.
_KEPT = ("PATH", "HOME", "LANG", "LC_", "TMPDIR", "XDG_", "PYENV_", "PIP_", "UV_", "SSL_")
_KEPT_ENDINGS = ("_PROXY", "_proxy", "_CA_BUNDLE")


def clean_environment(**variables):
    kept = {k: v for k, v in os.environ.items() if k.startswith(_KEPT) or k.endswith(_KEPT_ENDINGS)}
    return kept | {name: str(value) for name, value in variables.items()}


def run(*command, cwd, env=None, input="", check=True, user=None):
    """Run to the end. Unless `check` is off, a failure fails the test with the output."""
    result = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=clean_environment(**env or {}),
        input=input,
        user=user,
        capture_output=True,
        text=True,
    )
    assert not (check and result.returncode), f"{command}:\n{result.stdout}\n{result.stderr}"
    return result
