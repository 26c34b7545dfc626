import pytest

from tests.support.projects import project_in


@pytest.fixture
def project(tmp_path, monkeypatch):
    with project_in(tmp_path, monkeypatch) as project:
        yield project
