import json
import random

import jsonschema_rs
import pytest

from mcp_core.schemas import Arguments, inline_refs


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def model(*fields):
    return {"type": "object", "properties": {f"f{i}": ref(each) for i, each in enumerate(fields)}}


def test_a_nested_model_is_written_out_at_each_use():
    leaf = {"type": "string", "default": {"$ref": "only data"}}
    schema = inline_refs(model("A", "A"), {"A": model("B"), "B": leaf, "Unused": {}})
    inner = {"type": "object", "properties": {"f0": leaf}}
    assert schema == {"type": "object", "properties": {"f0": inner, "f1": inner}}


def test_a_cycle_stays_in_local_definitions_behind_a_real_object():
    definitions = {"Filter": {"type": "object", "properties": {"all": {"items": ref("Filter")}}}}
    published = Arguments(inline_refs(model("Filter"), definitions), "here").published
    assert published["properties"]["f0"] == published["$defs"]["Filter"]
    assert published["properties"]["f0"]["properties"]["all"]["items"] == {"$ref": "#/$defs/Filter"}


@pytest.mark.parametrize(
    "definitions",
    [
        {f"M{n}": model(*[f"M{n + 1}"] * 3) for n in range(60)} | {"M60": model()},
        {f"M{n}": model(*(f"M{other}" for other in range(25))) for n in range(25)},
        {f"M{n}": model(f"M{n + 1}") for n in range(2000)} | {"M2000": model()},
    ],
    ids=["each uses the next thrice", "each uses all", "a long chain"],
)
def test_a_dense_graph_of_models_does_not_blow_up(definitions):
    schema = inline_refs(model("M0"), definitions)
    assert len(json.dumps(schema)) < 30 * len(json.dumps(definitions))
    assert Arguments(schema, "here").check({"f0": {"f0": '{"f0": {}}'}}) == {
        "f0": {"f0": {"f0": {}}}
    }


def test_inlining_never_changes_what_is_valid():
    rng = random.Random(1)

    def value(depth):
        if depth == 0 or rng.random() < 0.1:
            return rng.choice([1, {}])
        return {f"f{n}": value(depth - 1) for n in range(rng.randrange(3))}

    for _ in range(100):
        definitions = {name: model(*rng.choices("ABCDEN", k=3)) for name in "ABCDE"}
        definitions["N"] = {"type": "integer"}
        before = jsonschema_rs.validator_for(model("A") | {"components": {"schemas": definitions}})
        after = jsonschema_rs.validator_for(inline_refs(model("A"), definitions))
        for each in [value(5) for _ in range(20)]:
            assert before.is_valid(each) == after.is_valid(each)
