import re

from auth_server.settings import AuthSettings
from tests.support.services import ROOT

LIMIT = re.compile(r"oauth_.*(lifetime|grace|size|rate)")  # these are on the page of limits


def test_the_settings_page_names_every_setting_of_the_template():
    page = (ROOT / "docs/settings.md").read_text()
    names = [name.upper() for name in AuthSettings.__struct_fields__ if not LIMIT.match(name)]
    assert [name for name in names if f"`{name}`" not in page] == []
