import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.pins import members, outside_dependencies
from tests.support.services import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PINS = (ROOT / "constraints.txt").read_text().splitlines()[1:]


def test_the_root_wheel_is_the_sum_of_the_members():
    project = PYPROJECT["project"]
    assert project["dependencies"] == outside_dependencies(), "Run `make pins`."
    packages = {
        str(path.parent.relative_to(ROOT))
        for member in members()
        for path in member.glob("src/*/__init__.py")
    }
    assert set(PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) == packages
    for table in ("scripts", "entry-points"):
        own = (member.get(table, {}) for member in members().values())
        assert project[table] == {name: value for each in own for name, value in each.items()}


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    pinned = dict(re.fullmatch(r"([\w.-]+)==([\w.!+]+)(?: ; .*)?", line).groups() for line in PINS)
    for text in [*outside_dependencies(), *PYPROJECT["dependency-groups"]["dev"]]:
        requirement = Requirement(text)
        version = pinned.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{text}: run `make pins`."
