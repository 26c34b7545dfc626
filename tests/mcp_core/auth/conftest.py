import time

import pytest

from tests.mcp_core.auth.fakes import fake_issuer


@pytest.fixture
async def issuer():
    async with fake_issuer() as running:
        yield running


@pytest.fixture
def wait(monkeypatch):
    """`wait(seconds)` moves the resource server's clocks forward. Nothing else ages a cache."""
    passed = [0]
    for module in ("gate", "jwt", "claims"):
        monkeypatch.setattr(f"mcp_core.auth.{module}.time", lambda: time.time() + sum(passed))
    for module in ("gate", "jwt", "introspection"):
        monkeypatch.setattr(f"mcp_core.auth.{module}.monotonic", lambda: sum(passed))
    return passed.append
