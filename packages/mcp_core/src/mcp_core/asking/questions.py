"""What can be asked, and how each kind of answer is read."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, TypeVar
from urllib.parse import urlsplit

import msgspec
from mcp_types import MISSING_REQUIRED_CLIENT_CAPABILITY
from mcp_types.methods import INPUT_REQUIRED_METHODS
from msgspec import Struct

from mcp_core.asking.forms import form_of
from mcp_core.asking.interview import Answer, CannotAsk, InputRequired, Interview, Request
from mcp_core.errors import ProtocolError, PublicError
from mcp_core.results import PromptMessage, prompt_result

if TYPE_CHECKING:
    from mcp_core.context import RequestContext

T = TypeVar("T", covariant=True)
Refusal = Literal["decline", "cancel"]


class DeclinedError(PublicError):
    """The user said no (`action` is "decline") or dismissed the question ("cancel")."""

    def __init__(self, action: Refusal) -> None:
        did = "declined" if action == "decline" else "dismissed the question"
        super().__init__(f"The user {did}, so the operation did not go ahead.")
        self.action = action


class Root(Struct, frozen=True):
    """A folder or file that the client lets servers work in."""

    uri: str
    name: str | None = None


class Part(Struct, frozen=True):
    request: Request
    key: str | None
    capability: str
    mode: str | None = None


class Question(Generic[T]):
    """Await it for the answer. A sync handler calls `answer()` instead."""

    def __init__(self, ctx: "RequestContext", parts: list[Part], read: Callable[..., T]) -> None:
        self._ctx = ctx
        self._parts = parts
        self._read = read

    def __await__(self) -> Generator[Any, None, T]:
        yield from ()
        return self.answer()

    def __bool__(self) -> NoReturn:
        raise TypeError("This is a question, not its answer. Await it, or call its answer().")

    def answer(self) -> T:
        ctx = self._ctx
        if ctx.method not in INPUT_REQUIRED_METHODS:
            ctx.refuse_to_ask()
        _check_capabilities(ctx, self._parts)
        interview = ctx.interview = ctx.interview or Interview()
        answers = [interview.answer_to(part.request, part.key) for part in self._parts]
        if None in answers:
            raise InputRequired
        try:
            return self._read(*answers)
        except (ValueError, msgspec.ValidationError) as error:
            problem = f"The answer does not fit the question: {error!s:.500}"
            raise CannotAsk(ProtocolError(problem)) from None


def together(ctx: "RequestContext", questions: Sequence[Question[Any]]) -> Question[Any]:
    def read(*answers: Answer) -> tuple[Any, ...]:
        rest = iter(answers)
        return tuple(each._read(*(next(rest) for _ in each._parts)) for each in questions)

    return Question(ctx, [part for each in questions for part in each._parts], read)


def form(
    ctx: "RequestContext", message: str, shape: type | Mapping[str, Any], key: str | None
) -> Question[Any]:
    sheet = form_of(shape)
    part = _elicitation("form", message, key, requestedSchema=sheet.schema)
    return Question(ctx, [part], lambda answer: sheet.read(_accepted(answer)))


def confirmation(ctx: "RequestContext", message: str, key: str | None) -> Question[bool]:
    # A client may accept a form that has no fields without showing it.
    box = {"type": "boolean", "title": ctx.gettext("Confirm")}
    schema = {"type": "object", "properties": {"confirm": box}, "required": ["confirm"]}

    def read(answer: Answer) -> bool:
        try:
            content = _accepted(answer)
        except DeclinedError:
            return False
        return type(content) is dict and content.get("confirm") is True

    return Question(ctx, [_elicitation("form", message, key, requestedSchema=schema)], read)


def visit(ctx: "RequestContext", message: str, url: str, key: str | None) -> Question[None]:
    if (parts := urlsplit(url)).scheme not in ("https", "http") or not parts.hostname:
        raise ValueError("The URL to visit must be an absolute https or http one.")

    def read(answer: Answer) -> None:
        _accepted(answer)

    return Question(ctx, [_elicitation("url", message, key, url=url)], read)


def sampling(
    ctx: "RequestContext",
    prompt: str | Sequence[PromptMessage],
    options: Mapping[str, Any],
    key: str | None,
) -> Question[str]:
    params = prompt_result(prompt) | {k: v for k, v in options.items() if v is not None}
    request = {"method": "sampling/createMessage", "params": params}

    def read(answer: Answer) -> str:
        content = msgspec.convert(_given(answer), _Sampled).content
        return "".join(each.text for each in (content if isinstance(content, list) else [content]))

    return Question(ctx, [Part(request, key, "sampling")], read)


def roots(ctx: "RequestContext", key: str | None) -> Question[list[Root]]:
    part = Part({"method": "roots/list", "params": {}}, key, "roots")
    return Question(ctx, [part], lambda answer: msgspec.convert(_given(answer), _Roots).roots)


def is_declared(capabilities: Mapping[str, Any], capability: str, mode: str | None) -> bool:
    declared = capabilities.get(capability)
    if type(declared) is not dict:
        return False
    # Forms came first, so a client that names no mode has them.
    return mode is None or mode in declared or (mode == "form" and "url" not in declared)


def lacking(required: dict[str, Any], what: str) -> ProtocolError:
    return ProtocolError(
        f"This needs a client that supports {what}.",
        MISSING_REQUIRED_CLIENT_CAPABILITY,
        {"requiredCapabilities": required},
        status=400,
    )


class _Text(Struct):
    text: str


class _Sampled(Struct):
    content: _Text | list[_Text]


class _Roots(Struct):
    roots: list[Root]


def _elicitation(mode: str, message: str, key: str | None, **params: object) -> Part:
    params = {"mode": mode, "message": str(message), **params}
    return Part({"method": "elicitation/create", "params": params}, key, "elicitation", mode)


def _given(answer: Answer) -> Answer:
    if (action := answer.get("action")) in ("decline", "cancel"):
        raise DeclinedError(action)
    return answer


def _accepted(answer: Answer) -> object:
    if _given(answer).get("action") != "accept":
        raise ValueError("the action must be accept, decline or cancel")
    content = answer.get("content")
    return {} if content is None else content


def _check_capabilities(ctx: "RequestContext", parts: list[Part]) -> None:
    required: dict[str, dict[str, Any]] = {}
    for part in parts:
        if not is_declared(ctx.client_capabilities, part.capability, part.mode):
            required.setdefault(part.capability, {}).update({part.mode: {}} if part.mode else {})
    if required:
        names = (" ".join([*modes, name]) for name, modes in required.items())
        raise CannotAsk(lacking(required, " and ".join(names)))
