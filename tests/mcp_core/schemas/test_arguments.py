import copy
import re

import pytest

from mcp_core.errors import ArgumentError
from mcp_core.schemas import Arguments

INT, NUMBER, TEXT, NULL = ({"type": kind} for kind in ("integer", "number", "string", "null"))
ITEM = {"type": "object", "properties": {"id": INT, "note": TEXT}, "required": ["id"]}


def one(schema, **options):
    return Arguments({"type": "object", "properties": {"a": schema}}, "here", **options)


def tagged(tag, **properties):
    properties = {"kind": {"enum": [tag]}, **properties}
    return {"type": "object", "properties": properties, "required": [*properties]}


def problem(arguments, sent):
    with pytest.raises(ArgumentError) as raised:
        arguments.check(sent)
    return str(raised.value)


@pytest.mark.parametrize(
    ("schema", "sent", "arrives"),
    [
        ({"anyOf": [INT, NULL]}, "200", 200),
        ({"anyOf": [INT, NULL]}, "null", None),
        (INT, "-9007199254740993", -9007199254740993),
        (INT, 2.0, 2),
        (INT, "2.0", 2),
        (NUMBER, "2.50", 2.5),
        (NUMBER, "1e3", 1000.0),
        ({"type": "boolean"}, "false", False),
        ({"enum": [1, 2]}, "2", 2),
        (ITEM, '{"id": 1}', {"id": 1}),
        (ITEM, ' {"id": "1", "note": "2", "more": "3"}', {"id": 1, "note": "2", "more": "3"}),
        ({"type": "array", "items": ITEM}, ['{"id": 1}', {"id": "2"}], [{"id": 1}, {"id": 2}]),
        ({"type": ["object", "array", "null"]}, "[1]", [1]),
        ({"type": "array", "prefixItems": [TEXT, INT]}, ["1", "2"], ["1", 2]),
        ({"type": "object", "additionalProperties": INT}, {"x": "1"}, {"x": 1}),
        ({"allOf": [ITEM, {"required": ["note"]}]}, {"id": "1", "note": ""}, {"id": 1, "note": ""}),
        (
            {"oneOf": [tagged("a", n=INT), tagged("b")]},
            {"kind": "a", "n": "1"},
            {"kind": "a", "n": 1},
        ),
    ],
)
def test_what_loses_nothing_is_converted(schema, sent, arrives):
    arguments = {"a": copy.deepcopy(sent)}
    assert repr(one(schema).check(arguments)) == repr({"a": arrives})
    assert arguments == {"a": sent}


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        *((INT, text) for text in ("007", "2.5", " 2", "2\n", "1_000", "٢", "true", "9" * 99, "")),
        *((NUMBER, text) for text in ("NaN", "1e999", "0.10000000000000000001")),
        (INT, True),
        (TEXT, 2),
        ({"type": "boolean"}, "1"),
        ({"type": "array"}, "a,b"),
        (ITEM, "[1]"),
        (ITEM, '{"id": 1'),
        (ITEM, {"id": 1, "note": None}),
    ],
    ids=repr,
)
def test_what_would_be_a_guess_is_refused(schema, sent):
    assert problem(one(schema), {"a": sent}).startswith("Invalid arguments. a")


@pytest.mark.parametrize("schema", [{}, TEXT, {"anyOf": [ITEM, INT, TEXT]}])
@pytest.mark.parametrize("text", ['{"id": 1}', "200", "null"])
def test_text_stays_text_wherever_a_string_is_allowed(schema, text):
    arguments = Arguments({"type": "object", "properties": {"a": schema, "n": INT}}, "here")
    assert arguments.check({"a": text, "n": "1"}) == {"a": text, "n": 1}


def test_null_means_absent_unless_the_argument_may_be_null():
    assert one(INT).check({"a": None}) == {}
    assert one({"type": ["integer", "null"]}).check({"a": None}) == {"a": None}
    required = Arguments({"type": "object", "properties": {"a": INT}, "required": ["a"]}, "here")
    assert "a: must be an integer, not null" in problem(required, {"a": None})


def test_one_value_from_a_uri_stands_for_a_list():
    assert one({"type": "array", "items": INT}, from_text=True).check({"a": "1"}) == {"a": [1]}


def test_a_respelled_name_is_mapped_back_at_every_depth():
    inner = {"type": "object", "properties": {"$top": INT}, "required": ["$top"]}
    properties = {"filter[a]": {"type": "array", "items": inner}, "filter_a": INT, "x": {}}
    arguments = Arguments({"type": "object", "properties": properties}, "here")
    assert [*arguments.published["properties"]] == ["filter_a_2", "filter_a", "x"]
    real = {"filter[a]": [{"$top": 1}], "x": {"top": 1}}
    assert arguments.check({"filter_a_2": [{"top": 1}], "x": {"top": 1}}) == real
    assert arguments.check(real) == real
    assert "filter_a_2[0].top: is required" in problem(arguments, {"filter_a_2": [{}]})
    assert "Send one" in problem(arguments, {"filter_a_2": [], "filter[a]": []})


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"\A[a-z]+\Z", "abc", "abc\n"),
        (r"^\w+$", "José_2", "a b"),
        (r"^[\w.-]+$", "Zoë-1.0", "a/b"),
        (r"^\W[^\w]$", "--", "éé"),
        (r"^a{,2}$", "aa", "aaa"),
        (r"^[^]]+[]]$", "a]", "]]"),
        (r"^\\w\[\w\]$", r"\w[é]", "a[é]"),
    ],
)
def test_a_pattern_written_for_python_is_enforced_as_python_reads_it(pattern, good, bad):
    assert re.search(pattern, good)
    assert not re.search(pattern, bad)
    arguments = one({"type": "string", "pattern": pattern})
    assert arguments.check({"a": good})
    assert "must match" in problem(arguments, {"a": bad})


@pytest.mark.parametrize(
    ("schema", "sent", "said"),
    [
        ({"anyOf": [INT, NULL]}, "x", 'a: must be an integer or null, not "x".'),
        ({"enum": ["s", "l"]}, "m", 'a: must be one of ["s","l"], not "m".'),
        ({"anyOf": [{"const": "s"}, {"const": "l"}]}, "m", 'a: must be one of ["s","l"], not "m".'),
        ({"anyOf": [INT | {"multipleOf": 5}, NULL]}, 7, "a: must be a multiple of 5, not 7."),
        ({"items": ITEM}, [{"id": 1}, {}], "a[1].id: is required, and must be an integer."),
        (
            ITEM | {"additionalProperties": False},
            {"id": 1, "nots": ""},
            "a: Unknown property 'nots'. Did you mean 'note'?",
        ),
        (
            {"anyOf": [tagged("cat", lives=INT), tagged("dog", name=TEXT)]},
            {"kind": "dog", "name": 1},
            "a.name: must be a string, not 1.",
        ),
        (
            {"anyOf": [tagged("cat"), tagged("dog")]},
            {"kind": "cow"},
            'a.kind: must be one of ["cat","dog"], not "cow".',
        ),
        ({"not": {"const": 1}}, 1, 'a: must satisfy the JSON Schema {"not":{"const":1}}.'),
    ],
)
def test_an_error_names_the_path_and_what_would_be_right(schema, sent, said):
    assert problem(one(schema), {"a": sent}) == f"Invalid arguments. {said}"


@pytest.mark.parametrize(
    "sent",
    [
        {"a": ["x"] * 50_000},
        {"a": "x" * 1_000_000},
        {"a": [{"k" * 100_000: 1}]},
        {f"name{n}" * 50: 1 for n in range(5_000)},
    ],
    ids=["many items", "a long text", "a long key", "many names"],
)
def test_an_error_is_short_however_large_the_input(sent):
    items = ITEM | {"additionalProperties": False}
    assert len(problem(one({"type": "array", "items": items}), sent)) < 2_000


def test_a_deep_value_in_a_recursive_union_is_explained_without_trying_every_path():
    node = {"anyOf": [{"$ref": "#/$defs/and"}, {"$ref": "#/$defs/or"}]}
    definitions = {tag: tagged(tag, all={"type": "array", "items": node}) for tag in ("and", "or")}
    arguments = Arguments({"type": "object", "properties": {"a": node}, "$defs": definitions}, "")
    value = {"all": 1, "kind": "or"}
    for _ in range(30):
        value = {"all": [value], "kind": "or"}
    assert problem(arguments, {"a": value}).endswith("all[0].all: must be an array, not 1.")


@pytest.mark.parametrize("depth", [65, 100_000])
def test_json_text_cannot_get_around_the_limit_on_nesting(depth):
    assert "over 64 levels" in problem(one({"type": "array"}), {"a": "[" * depth + "]" * depth})
