"""A class's input schema, from whichever way it declares its arguments."""

from mcp.shared.uri_template import UriTemplate

from mcp_core.classes.base import Primitive, Prompt
from mcp_core.classes.declared import Argument
from mcp_core.classes.signature import Signature
from mcp_core.errors import DeclarationError
from mcp_core.schemas import Arguments, Schema
from mcp_core.schemas.typed import members


def declared_inputs(cls: type[Primitive], signature: Signature, ignore_unknown: bool) -> Arguments:
    """The arguments of a tool or a prompt."""
    place = signature.place
    declared = _inherited_arguments(cls, place)
    written = getattr(cls, "input_schema", None)
    if written is not None and declared:
        raise DeclarationError(place, "it has both `input_schema` and `arguments`. Keep one.")
    if written is not None:
        return _as_written(dict(written), cls, signature, ignore_unknown)

    _check_taken([each.name for each in vars(cls).get("arguments", ())], cls, signature)
    schema = signature.schema(declared)
    _check_free(schema, signature)
    # Where the default is None, null only says "absent". Anywhere else it is worth publishing.
    keep_null = {each.name for each in declared}
    keep_null |= {name for name, each in signature.given.items() if each.default is not None}
    return Arguments(
        schema,
        place,
        ignore_unknown=ignore_unknown,
        keep_null=keep_null,
        from_text=issubclass(cls, Prompt),
    )


def template_inputs(template: UriTemplate, signature: Signature) -> Arguments:
    """The variables of a resource's URI, typed by the parameters of `read`."""
    variables = template.variable_names
    for name, parameter in signature.given.items():
        if name not in variables and parameter.default is parameter.empty:
            fix = f"`read` takes {name!r}. Put {{{name}}} in the `uri`, or give it a default."
            raise DeclarationError(signature.place, fix)
    for name in variables:
        if name not in signature.given and not signature.takes_any:
            fix = f"the `uri` has the variable {name!r}. Add it to the parameters of `read`."
            raise DeclarationError(signature.place, fix)
    schema = signature.schema()
    schema["properties"] = {name: schema["properties"].get(name, {}) for name in variables}
    # A URI may leave out a query variable. That is None, where `read` allows it.
    schema["required"] = [
        name
        for name in schema.get("required", ())
        if type(None) not in members(signature.given[name].annotation)
    ]
    _check_free(schema, signature)
    return Arguments(schema, signature.place, from_text=True)


def _inherited_arguments(cls: type[Primitive], place: str) -> list[Argument]:
    """Those of the bases first. A subclass replaces one by declaring its name again."""
    found: dict[str, Argument] = {}
    for base in reversed(cls.__mro__):
        own = vars(base).get("arguments", ())
        if not isinstance(own, list | tuple) or not all(isinstance(a, Argument) for a in own):
            raise DeclarationError(place, "make `arguments` a list of argument(...).")
        names = [each.name for each in own]
        for name in {name for name in names if names.count(name) > 1}:
            raise DeclarationError(place, f"the argument {name!r} is declared twice. Keep one.")
        found |= zip(names, own, strict=True)
    return list(found.values())


def _as_written(
    schema: Schema, cls: type[Primitive], signature: Signature, ignore_unknown: bool
) -> Arguments:
    place = signature.place
    if schema.get("type") != "object":
        raise DeclarationError(place, 'give `input_schema` a "type" of "object".')
    arguments = Arguments(
        schema,
        place,
        ignore_unknown=ignore_unknown,
        as_written=True,
        takes=None if schema.get("additionalProperties") is False else signature.takes,
    )
    _check_free(schema, signature)
    if "input_schema" in vars(cls):
        _check_taken(list(schema.get("properties", {})), cls, signature)
    return arguments


def _check_taken(names: list[str], cls: type[Primitive], signature: Signature) -> None:
    """An argument must reach something: `call`, or an `invoke` of the app's own."""
    if signature.takes_any or cls.invoke is not Primitive.invoke:
        return
    for name in names:
        if name not in signature.given and name not in signature.reserved:
            fix = f"`call` does not take the argument {name!r}. Add that parameter, or **arguments."
            raise DeclarationError(signature.place, fix)


def _check_free(schema: Schema, signature: Signature) -> None:
    for name in signature.reserved & schema.get("properties", {}).keys():
        problem = f"{name!r} is an argument, and also what the app gives the method. Rename one."
        raise DeclarationError(signature.place, problem)
