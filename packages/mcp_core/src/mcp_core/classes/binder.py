"""From arguments that the schema has accepted to a method's keywords, in its own types."""

from copy import deepcopy
from typing import Any, TypedDict

import msgspec

from mcp_core.classes.signature import Signature
from mcp_core.errors import ArgumentError, DeclarationError
from mcp_core.schemas import Schema
from mcp_core.schemas.typed import build_model, encode


class Binder:
    def __init__(self, signature: Signature, schema: Schema) -> None:
        given = signature.given
        types = {name: _lenient(each.annotation) for name, each in given.items()}
        keywords = TypedDict("keywords", types, total=False)  # type: ignore[misc]
        # msgspec remembers how to convert to a struct, but works out any other type each time.
        self._box: Any = msgspec.defstruct("Box", [("keywords", keywords)], array_like=True)
        try:
            msgspec.convert([{}], self._box)
        except TypeError as error:
            raise DeclarationError(signature.place, f"change a parameter's type. {error}") from None
        self._takes_any = signature.takes_any
        self._plain = {
            name: kind
            for name, each in given.items()
            for kind in (str, int, float, bool)
            if each.annotation in (kind, kind | None)
        }

        properties, required = schema.get("properties", {}), schema.get("required", ())
        absent = {
            name: own.get("default") if isinstance(own := properties.get(name), dict) else None
            for name, each in given.items()
            if each.default is each.empty and name not in required
        }
        self._absent = encode(absent) if absent else None
        """What an optional argument is worth, where the method has no default of its own."""
        self._mutable = {n: each.default for n, each in given.items() if not each.default.__hash__}
        """Defaults such as `[]`, which Python would share between all callers."""

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The keywords, which may be `arguments` itself."""
        if self._absent:  # decoded anew, so that no call changes another's default
            arguments = msgspec.json.decode(self._absent) | arguments
        for name, value in arguments.items():
            if type(value) is not self._plain.get(name):
                arguments = self._converted(arguments)
                break
        return deepcopy(self._mutable) | arguments if self._mutable else arguments

    def _converted(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            box = msgspec.convert([arguments], self._box, strict=False, dec_hook=build_model)
        except msgspec.ValidationError as error:
            problem, _, path = str(error).rpartition(" - at `$[0].")
            raise ArgumentError(
                f"Invalid arguments. {path.rstrip('`')[:200]}: {problem[:300].rstrip('.')}."
            ) from None
        keywords: dict[str, Any] = box.keywords
        return arguments | keywords if self._takes_any else keywords


def _lenient(annotation: Any) -> Any:
    """Whether null is allowed is the schema's business."""
    return annotation if annotation in (Any, object) else annotation | None
