"""The one wheel, installed by pip far from this checkout."""

import shutil
import sys
import zipfile

import pytest

from tests.support.clone import fresh_clone
from tests.support.commands import BIN, run
from tests.support.dev import dev_server, tool_names

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def wheel(clone):
    run(BIN / "uv", "build", "--wheel", "--out-dir", clone.parent, cwd=clone)
    (built,) = clone.parent.glob("*.whl")
    with zipfile.ZipFile(built) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = [*clone.glob("apps/*/src/**/*"), *clone.glob("packages/*/src/**/*")]
    assert shipped == {"/".join(p.relative_to(clone).parts[3:]) for p in sources if p.is_file()}
    return built


def git_url(clone):
    return f"git+{clone.rename(clone.with_name('repository')).as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
async def test_dev_works_in_an_empty_folder_after_pip_install(source, tmp_path):
    clone, venv, empty = fresh_clone(tmp_path), tmp_path / "venv", tmp_path / "empty"
    empty.mkdir()
    pins = shutil.copy(clone / "constraints.txt", tmp_path)
    run(sys.executable, "-m", "venv", venv, cwd=empty)
    run(venv / "bin/pip", "install", "--no-compile", "--constraint", pins, source(clone), cwd=empty)
    with dev_server(venv / "bin/moorage", "dev", cwd=empty) as dev:
        assert await tool_names(dev)
