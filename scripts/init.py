"""`make init NAME=shop`: replace the sample with the app in scripts/starter, under that name."""

import keyword
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SAMPLE = ROOT / "apps/bookings"
STARTER = ROOT / "scripts/starter"
SET_ASIDE = ROOT / ".data/sample"

# The sample's files that say nothing of rooms, and so serve any app.
KEPT = ["auth.py", "py.typed", "settings.py", "tables.py"]
# The files outside the app that name it.
REPOINTED = [
    "pyproject.toml",
    "docker-compose.yml",
    "infra/Dockerfile",
    "infra/setup_stack.py",
    "apps/standalone/pyproject.toml",
    "apps/standalone/src/moorage/*.py",
]
# Names of folders, of the Dockerfile's stages and of the tables that record migrations.
RESERVED = {"apps", "auth", "base", "benchmarks", "build", "docs", "infra", "oauth", "packages"}
RESERVED |= {"scratch", "scripts", "setup", "standalone", "tests"}


def main(name: str = "") -> None:
    if refusal := refusal_of(name):
        sys.exit(refusal)
    app = ROOT / "apps" / name
    shutil.copytree(STARTER, app, ignore=shutil.ignore_patterns("__pycache__"))
    package = (app / "src/starter").rename(app / "src" / name)
    rename("starter", name, [app / "pyproject.toml", *app.rglob("*.py")])
    kept = [Path(shutil.copy(SAMPLE / "src/bookings" / file, package)) for file in KEPT]
    rename("bookings", name, [*kept, *(path for glob in REPOINTED for path in ROOT.glob(glob))])

    SET_ASIDE.parent.mkdir(mode=0o700, exist_ok=True)
    shutil.move(SAMPLE, SET_ASIDE)
    uninstall = ["pip", "uninstall", "--quiet", "--python", sys.executable, "moorage-bookings"]
    subprocess.run([BIN / "uv", *uninstall], check=True)
    print(f"Your app is in apps/{name}, and the sample is now in .data/sample. Next: make dev")


def refusal_of(name: str) -> str | None:
    if not SAMPLE.exists():
        return "The sample has been replaced already."
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 30:
        return (
            "Give a name of up to 30 lower-case letters, digits and _, as in: make init NAME=shop"
        )
    python = keyword.iskeyword(name) or name in sys.stdlib_module_names or find_spec(name)
    if python or name in RESERVED or (BIN / name).exists() or (ROOT / "apps" / name).exists():
        return f"The name {name} is taken by Python, a package or a folder here. Choose another."
    if SET_ASIDE.exists():
        return "The sample would be moved to .data/sample, which exists. Remove that first."
    return None


def rename(old: str, new: str, files: list[Path]) -> None:
    spellings = {old: new, old.capitalize(): new.replace("_", " ").capitalize()}
    for file in files:
        text = re.sub("|".join(spellings), lambda m: spellings[m[0]], file.read_text("utf-8"))
        file.write_text(text, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
