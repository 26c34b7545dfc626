"""The way to the benchmarks that live with the sample, which `make init` takes away."""

from importlib import import_module
from types import ModuleType

from benchmarks.machine import ROOT

GONE = "This books rooms in the sample app, which `make init` has replaced."


def load(name: str) -> ModuleType | None:
    if not (ROOT / "apps/bookings/benchmarks/__init__.py").exists():
        return None
    return import_module(f"apps.bookings.benchmarks.{name}")


def run(seconds: float, rounds: int) -> str:
    calls = load("calls")
    return str(calls.run(seconds, rounds)) if calls else GONE
