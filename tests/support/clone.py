"""A copy of the repository to install, change and throw away."""

import shutil

from tests.support.commands import run
from tests.support.services import ROOT


def fresh_clone(parent):
    """The working tree as a newcomer gets it: one commit, and nothing that git ignores."""
    folder = parent / "my clone"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "--initial-branch", "main", cwd=folder)
    run("git", "config", "user.name", "Test", cwd=folder)
    run("git", "config", "user.email", "test@example.com", cwd=folder)
    run("git", "config", "commit.gpgsign", "false", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "commit", "--message", "Start", cwd=folder)
    return folder
