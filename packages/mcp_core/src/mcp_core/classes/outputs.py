"""A tool's output schema: a promise that every result but an error must keep."""

from typing import Any, Never, NoReturn

import jsonschema_rs
import msgspec

from mcp_core.classes import returns
from mcp_core.classes.base import Primitive, Tool
from mcp_core.classes.rescue import rescues_of
from mcp_core.classes.runner import Convert
from mcp_core.classes.signature import Signature
from mcp_core.context import RequestContext
from mcp_core.errors import DeclarationError
from mcp_core.results import Result
from mcp_core.schemas import Schema
from mcp_core.schemas.typed import encode, hints_of

_NO_VALUE = (Never, NoReturn, type(None))


def tool_output(
    cls: type[Tool], name: str, signature: Signature, max_bytes: int
) -> tuple[Schema | None, Convert]:
    """The output schema, if there is one, and the conversion of the tool's values."""
    place = signature.place
    nothing = returns.text_for_none(signature.hints.get("return", Any))
    is_written = hasattr(cls, "output_schema")
    if is_written:
        schema, wrapped = (dict(cls.output_schema) if cls.output_schema else None), False
    else:
        schema, wrapped = returns.output_schema(_returned(cls, signature), place)

    if schema is None:
        return None, lambda _, value: returns.tool_result(value, name, max_bytes, wrapped, nothing)
    try:
        validator = jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise DeclarationError(place, f"`output_schema` is not valid. {error}") from None
    if schema.get("type") != "object":
        raise DeclarationError(place, 'give `output_schema` a "type" of "object".')
    # A type checker holds `call` to its annotation, but nothing holds these.
    is_unchecked = is_written or cls.invoke is not Primitive.invoke

    def convert(ctx: RequestContext, value: object) -> Result:
        result = returns.tool_result(value, name, max_bytes, wrapped, nothing)
        if (is_unchecked or value is None or type(value) is str) and not result.get("isError"):
            content = msgspec.json.decode(encode(result.get("structuredContent")))
            if not validator.is_valid(content):
                raise TypeError(
                    f"{place} returned what its output schema does not allow. In `call`, `invoke` "
                    "or the handler, annotate what it returns, or set `output_schema = None`."
                )
        return result

    return schema, convert


def _returned(cls: type[Tool], signature: Signature) -> Any:
    """The type of all that the tool can return, or `Any` where that is not one type."""

    def of(method: str) -> Any:
        return hints_of(getattr(cls, method), signature.place).get("return", Any)

    own = of("invoke")
    returned = signature.hints.get("return", Any) if own in (Any, object) else own
    rescued = [of(method) for method in rescues_of(cls).values()]
    return returned if all(each in (returned, *_NO_VALUE) for each in rescued) else Any
