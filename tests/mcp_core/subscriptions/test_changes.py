from hypothesis import given
from hypothesis import strategies as st

from mcp_core.subscriptions.changes import spell, speller

VALUES = {
    "integer": st.integers(),
    "number": st.floats(allow_nan=False),
    "boolean": st.booleans(),
    "string": st.text(),
    "uuid": st.uuids(),
    "date": st.dates(),
    "date-time": st.datetimes(),
}
KINDS = st.sampled_from(sorted(VALUES))


def normal(kind, text):
    form = {"type": "string", "format": kind} if kind[0] in "ud" else {"type": kind}
    return speller({"anyOf": [form, {"type": "null"}]})(text)


@given(KINDS, st.data())
def test_two_values_have_the_same_spelling_only_if_they_are_equal(kind, data):
    a, b = data.draw(VALUES[kind]), data.draw(VALUES[kind])
    assert (normal(kind, spell(a)) == normal(kind, spell(b))) == (a == b)


@given(KINDS, st.text() | st.sampled_from(["1e999", "nan", "9" * 5000, "0001-01-01T00:00+01:00"]))
def test_any_text_has_one_normal_spelling(kind, text):
    assert normal(kind, normal(kind, text)) == normal(kind, text)
