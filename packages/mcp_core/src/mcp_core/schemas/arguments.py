"""A tool's arguments, checked in words that let a model correct itself."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any

import jsonschema_rs
from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

from mcp_core.errors import ArgumentError, DeclarationError
from mcp_core.schemas.portable import portable
from mcp_core.schemas.walk import Schema

_MAX_PROBLEMS = 10


class Arguments:
    """`schema` is enforced in full. `published` is its portable form, unless `as_written`."""

    def __init__(
        self, schema: Schema, place: str, *, ignore_unknown: bool = False, as_written: bool = False
    ) -> None:
        self.schema = schema if as_written else {"additionalProperties": False} | schema
        self.published = schema if as_written else portable(self.schema)
        if problem := find_invalid_x_mcp_header(self.published):
            raise DeclarationError(place, problem)
        self.mirrors_headers = bool(x_mcp_header_map(self.published))
        self._ignore_unknown = ignore_unknown
        try:
            self._validator = jsonschema_rs.validator_for(
                self.schema, validate_formats=False, offline=True
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise DeclarationError(place, f"the input schema is not valid. {error}") from None

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments, valid under the schema. Raises `ArgumentError`."""
        if self._validator.is_valid(arguments):
            return arguments
        if self.schema.get("additionalProperties") is False:
            declared = self.schema.get("properties", {})
            if self._ignore_unknown:
                arguments = {name: arguments[name] for name in arguments if name in declared}
            elif unknown := [name for name in arguments if name not in declared]:
                raise ArgumentError(name_unknown(unknown, declared))
        errors = islice(self._validator.iter_errors(arguments), _MAX_PROBLEMS)
        if problems := [
            f"{'.'.join(map(str, error.instance_path)) or 'arguments'}: {error.message[:300]}"
            for error in errors
        ]:
            raise ArgumentError("Invalid arguments. " + "; ".join(problems))
        return arguments


def name_unknown(unknown: Iterable[str], declared: Collection[str], kind: str = "argument") -> str:
    """Name what is not declared, each with the nearest thing that is."""
    sentences = []
    for name in islice(unknown, _MAX_PROBLEMS):
        nearest = get_close_matches(name[:100], declared, n=1, cutoff=0)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "There are none."
        sentences.append(f"Unknown {kind} {name[:100]!r}. {hint}")
    return " ".join(sentences)
