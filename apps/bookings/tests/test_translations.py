import pytest

from app_kit.settings import new_secret
from tests.support.commands import BIN, run


@pytest.mark.slow
def test_every_text_has_its_french(tmp_path):
    settings = {"SECRET_KEY": new_secret(), "PUBLIC_URL": "https://rooms.example"}
    result = run(BIN / "bookings", "mcp", "translations", "check", cwd=tmp_path, env=settings)
    assert "fr: nothing to fix" in result.stdout
