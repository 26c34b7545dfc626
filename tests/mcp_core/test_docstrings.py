from dataclasses import dataclass
from functools import partial

import pytest
from litestar import Controller

from mcp_core.docstrings import describe


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n        day (str): When\n            to come.\n\n    Returns:\n        A table.",
        "Parameters\n    ----------\n    day : str\n        When to come.",
        ":param day: When to come.\n    :returns: A table.",
        "@param day: When to come.",
    ],
)
def test_each_style_gives_the_description_and_the_arguments(section):
    def book(): ...

    book.__doc__ = f"Book a table.\n\n    Note: it is held for an hour.\n\n    {section}\n    "
    expected = "Book a table.\n\nNote: it is held for an hour.", {"day": "When to come."}
    assert describe(book) == describe(partial(book)) == expected


def test_a_warning_after_the_arguments_stays_in_the_description():
    def drop():
        """Drop a table.

        Args:
            name: Which.

            hard: How.

        Warning:
            This cannot be undone.

        Returns:
            Nothing.
        """

    description, arguments = describe(drop)
    assert description == "Drop a table.\n\nWarning:\n    This cannot be undone."
    assert arguments == {"name": "Which.", "hard": "How."}


def test_nothing_is_inherited_or_made_up():
    class Rooms(Controller): ...

    @dataclass
    class Room:
        id: int

    assert describe(Rooms) == describe(Room) == describe(partial(lambda: 1)) == (None, {})


def test_a_malformed_section_is_no_reason_to_fail():
    def book():
        """Book.

        Args:
            whatever you like
        :param
        """

    assert describe(book) == ("Book.", {})
