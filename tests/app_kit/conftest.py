import os

import pytest

from tests.support.commands import clean_environment


@pytest.fixture(autouse=True)
def nothing_of_the_developers(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", clean_environment())
