import time

import pytest

from tests.mcp_core.auth.fakes import fake_issuer


@pytest.fixture
async def issuer():
    async with fake_issuer() as running:
        yield running


@pytest.fixture
def wait(monkeypatch):
    """`wait(seconds)` moves the resource server's clocks forward."""
    passed = [0]
    clocks = {"time": ("gate", "jwt", "claims"), "monotonic": ("gate", "jwt", "introspection")}
    for name, modules in clocks.items():
        for module in modules:
            real = getattr(time, name)
            monkeypatch.setattr(f"mcp_core.auth.{module}.{name}", lambda f=real: f() + sum(passed))
    return passed.append
