"""Descriptions from docstrings, in the Google, NumPy, Sphinx and Epydoc styles."""

import inspect
import re
from dataclasses import is_dataclass

import docstring_parser

_TITLE = "(?:Arg(?:ument)?s|Param(?:eter)?s|Attributes|Returns|Raises|Yields)"
_SECTION = re.compile(
    rf"^(?:{_TITLE}(?::\s*$|\n-{{3}})|[:@](?:param|arg|return|raise))", re.MULTILINE
)
_INDENTED_SECTION = re.compile(rf"^{_TITLE}:(?:\s*\n[ \t]+\S.*)+\s*", re.MULTILINE)


def describe(obj: object) -> tuple[str | None, dict[str, str]]:
    """What a class or function says of itself, and of each argument. Nothing is inherited.

    The sections on arguments, results and exceptions are left out of the description.
    """
    text = vars(obj).get("__doc__") if isinstance(obj, type) else _of_function(obj)
    if not isinstance(text, str) or _is_generated(obj, text):
        return None, {}
    text = inspect.cleandoc(text)
    section = _SECTION.search(text)
    if section is None:  # most docstrings, and the parser would try four styles on each
        return text.strip() or None, {}
    parsed = docstring_parser.parse("Summary.\n\n" + text[section.start() :])
    arguments = {
        param.arg_name: " ".join(param.description.split())
        for param in parsed.params
        if param.description
    }
    rest = _INDENTED_SECTION.sub("", text)  # what follows one, such as a warning, stays
    return _SECTION.split(rest, maxsplit=1)[0].strip() or None, arguments


def _of_function(obj: object) -> str | None:
    """The docstring of a function, looking through `partial`, whose own is Python's."""
    while not inspect.isroutine(obj) and hasattr(obj, "func"):
        obj = obj.func
    return obj.__doc__


def _is_generated(obj: object, text: str) -> bool:
    """A dataclass with no docstring is given its signature as one."""
    return isinstance(obj, type) and is_dataclass(obj) and text.startswith(f"{obj.__name__}(")
