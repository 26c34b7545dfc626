"""`make pins`: derive the root wheel's dependencies and constraints.txt from the members' own."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
HEADER = (
    "# The versions that everything is installed and tested with. `make pins` writes this file.\n"
)


def members() -> dict[Path, dict[str, Any]]:
    """The `[project]` table of each folder in the workspace."""
    files = [*ROOT.glob("packages/*/pyproject.toml"), *ROOT.glob("apps/*/pyproject.toml")]
    return {file.parent: tomllib.loads(file.read_text("utf-8"))["project"] for file in files}


def outside_dependencies() -> list[str]:
    """All that the members need from an index, with every extra."""
    requirements = {
        requirement
        for project in members().values()
        for group in (project["dependencies"], *project.get("optional-dependencies", {}).values())
        for requirement in group
    }
    return sorted(name for name in requirements if not name.startswith("moorage-"))


def main() -> None:
    pyproject = ROOT / "pyproject.toml"
    lines = "".join(f"    {json.dumps(name)},\n" for name in outside_dependencies())
    listed = re.compile(r"^dependencies = \[\n.*?^\]", re.DOTALL | re.MULTILINE)
    pyproject.write_text(
        listed.sub(f"dependencies = [\n{lines}]", pyproject.read_text("utf-8")), "utf-8"
    )

    # uv keeps the versions that the output file already has.
    constraints = ROOT / "constraints.txt"
    command = [str(Path(sys.executable).with_name("uv")), "pip", "compile", "pyproject.toml"]
    command += ["--group", "dev", "--universal", "--python-version", "3.11", "--no-annotate"]
    command += ["--no-header", "--quiet", "--output-file", str(constraints), *sys.argv[1:]]
    if failure := subprocess.call(command, cwd=ROOT):
        sys.exit(failure)
    constraints.write_text(HEADER + constraints.read_text())


if __name__ == "__main__":
    main()
