"""A tool's arguments: the schema that is enforced, the one that is published, and the check."""

from collections.abc import Callable, Collection
from functools import cached_property
from itertools import islice
from typing import Any

import jsonschema_rs
from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

from mcp_core.errors import ArgumentError, DeclarationError
from mcp_core.schemas.patterns import respell_patterns
from mcp_core.schemas.problems import MAX_PROBLEMS, Problems, name_unknown
from mcp_core.schemas.publishing import Describe, draft, finish, respellings
from mcp_core.schemas.repair import Repair, whole
from mcp_core.schemas.shapes import Shape, for_member
from mcp_core.schemas.walk import Schema, types_in


class Arguments:
    """`schema` is enforced in full. `published` is its portable form, unless `as_written`.

    An optional argument is published without its null, unless it is in `keep_null`. `from_text`
    says that the values come from a URI or a prompt's form. `takes` narrows the undeclared names
    that an open schema lets through.
    """

    def __init__(
        self,
        schema: Schema,
        place: str,
        *,
        ignore_unknown: bool = False,
        as_written: bool = False,
        keep_null: Collection[str] = (),
        from_text: bool = False,
        takes: Callable[[str], bool] | None = None,
    ) -> None:
        closed = {"additionalProperties": schema.get("additionalProperties", False)}
        self.schema = schema if as_written else respell_patterns(schema) | closed
        try:
            self._is_valid = jsonschema_rs.validator_for(
                self.schema, validate_formats=False, offline=True
            ).is_valid
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise DeclarationError(place, f"the input schema is not valid. {error}") from None
        self._spellings = {} if as_written else respellings(self.schema)
        self._names = {spelling: name for name, spelling in self._spellings.items()}
        self._draft = schema if as_written else draft(self.schema, self._spellings, keep_null)
        self.mirrors_headers = "x-mcp-header" in repr(self._draft)
        if self.mirrors_headers:
            if problem := find_invalid_x_mcp_header(self.published):
                raise DeclarationError(place, problem)
            self.mirrors_headers = bool(x_mcp_header_map(self.published))

        self._ignore_unknown, self._from_text, self._takes = ignore_unknown, from_text, takes
        self._repair = Repair(self._names, from_text=from_text)
        self._needs_care = bool(self._names or takes)
        self._integers = [
            name
            for name, each in self.schema.get("properties", {}).items()
            if isinstance(each, dict) and _is_integer(each)
        ]

    @cached_property
    def published(self) -> Schema:
        return self.localized(lambda text, _: text)

    def localized(self, describe: Describe) -> Schema:
        """The published schema, with each title and description passed through `describe`."""
        return finish(self._draft, describe, self._names)

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments under their declared names, valid. Raises `ArgumentError`.

        What the client sent is never changed. It is itself the answer if it needs no repair.
        """
        if self._needs_care or not self._is_valid(arguments):
            return self._repaired(arguments)
        for name in self._integers:
            if type(arguments.get(name)) is float:
                arguments = arguments | {name: whole(arguments[name])}
        return arguments

    def _repaired(self, arguments: dict[str, Any]) -> dict[str, Any]:
        strays = filter(self._is_unknown, arguments)
        unknown = list(strays if self._ignore_unknown else islice(strays, MAX_PROBLEMS))
        if unknown and not self._ignore_unknown:
            declared = [self._spellings.get(name, name) for name in self._shape.members]
            raise ArgumentError(name_unknown(unknown, sorted(declared)))
        dropped = {*unknown, *filter(lambda name: self._is_blank(name, arguments[name]), arguments)}
        kept = {name: value for name, value in arguments.items() if name not in dropped}
        repaired: dict[str, Any] = self._repair(kept, self._shape)
        if not self._is_valid(repaired):
            raise ArgumentError(self._problems.describe(repaired))
        return repaired

    def _is_unknown(self, sent: str) -> bool:
        if self._names.get(sent, sent) in self._shape.members:
            return False
        is_closed = for_member(self.schema, sent) == [False]
        return is_closed or (self._takes is not None and not self._takes(sent))

    def _is_blank(self, sent: str, value: Any) -> bool:
        """Whether this is how a client says "not given": null, or a form's empty field."""
        if not (value is None or (self._from_text and value == "")):
            return False
        name = self._names.get(sent, sent)
        if name in self.schema.get("required", ()):
            return False
        return not self._problems.allows(name, value)

    @cached_property
    def _shape(self) -> Shape:
        return Shape.of(self.schema)

    @cached_property
    def _problems(self) -> Problems:
        return Problems(self.schema, self._shape, self._spellings)


def _is_integer(schema: Schema) -> bool:
    members = [schema, *schema.get("anyOf", ()), *schema.get("oneOf", ())]
    types = {kind for each in members if isinstance(each, dict) for kind in types_in(each)}
    return "integer" in types and "number" not in types
