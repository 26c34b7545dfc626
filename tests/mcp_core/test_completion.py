"""Suggested values for arguments."""

from typing import Literal

import pytest
from mcp import MCPError
from mcp_types import PromptReference, ResourceTemplateReference

from mcp_core import Prompt, Resource
from tests.support.wire import both_eras, client_of, mcp_app

PLAN = PromptReference(name="plan")


async def seats(value: str, arguments: dict[str, str]) -> list[str]:
    return [f"{arguments.get('tone')} {value}{number}" for number in range(int(value))]


class PlanPrompt(Prompt):
    complete = {"seat": seats}

    async def call(self, tone: Literal["Formal", "Friendly", "Brief"], seat: str, note: str) -> str:
        return tone


class FloorResource(Resource):
    uri = "floors://{wing}"

    async def read(self, wing: Literal["east", "west"]) -> str:
        return wing


def app():
    return mcp_app(primitives=[PlanPrompt, FloorResource])


async def values(client, ref, name, value, **options):
    return (await client.complete(ref, {"name": name, "value": value}, **options)).completion


@both_eras
async def test_literals_complete_by_themselves_whatever_the_case(mode):
    floors = ResourceTemplateReference(uri="floors://{wing}")
    async with client_of(app(), mode=mode) as client:
        assert sorted((await values(client, PLAN, "tone", "f")).values) == ["Formal", "Friendly"]
        assert (await values(client, floors, "wing", "W")).values == ["west"]
        assert (await values(client, PLAN, "note", "")).values == []


async def test_a_function_sees_the_other_arguments_and_is_cut_at_a_hundred():
    async with client_of(app()) as client:
        few = await values(client, PLAN, "seat", "2", context_arguments={"tone": "Brief"})
        many = await values(client, PLAN, "seat", "500")
    assert (few.values, few.has_more) == (["Brief 20", "Brief 21"], False)
    assert (len(many.values), many.has_more) == (100, True)


async def test_a_crash_is_masked_and_an_unknown_reference_is_refused():
    async with client_of(app()) as client:
        with pytest.raises(MCPError, match="Reference: "):
            await values(client, PLAN, "seat", "not a number")
        with pytest.raises(MCPError, match="Unknown prompt"):
            await values(client, PromptReference(name="other"), "tone", "")
