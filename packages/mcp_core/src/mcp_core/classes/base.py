"""The classes that an app's own tools, resources and prompts extend."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from litestar.types import Guard

from mcp_core.classes.declared import Argument
from mcp_core.context import RequestContext
from mcp_core.options import Behaviour, Card, Icon, Visibility

if TYPE_CHECKING:
    from mcp_core.classes.runner import Runner


class Primitive:
    """What the three kinds share. Each call gets a fresh instance."""

    # A subclass inherits every declaration but these three, and a resource's `uri`.
    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]

    guards: ClassVar[Sequence[Guard]] = ()
    """Litestar guards. They run after those of the base classes, which cannot be dropped."""
    toolbox: ClassVar[str | None] = None
    icons: ClassVar[Sequence[Icon]]
    hide: ClassVar[bool]

    ctx: RequestContext
    """The caller and the call: the token, the locale, progress, questions to the user."""
    _runner: "Runner"

    @property
    def context(self) -> Mapping[str, Any]:
        """What the plugin's `context` hook returned for this request."""
        return self.ctx.context

    async def invoke(self, arguments: dict[str, Any]) -> Any:
        """Check the arguments and run the class. Override it to wrap every call.

        `arguments` is what the client sent, and the value is not yet converted to a result.
        """
        return await self._runner.call(self, arguments)

    @classmethod
    def bound(cls, ctx: RequestContext, runner: "Runner") -> "Primitive":
        """The instance that serves one call."""
        self = cls()
        self.ctx = ctx
        self._runner = runner
        return self


class Tool(Primitive):
    """Something a model can do. Define `call`, plain or async."""

    arguments: ClassVar[Sequence[Argument]] = ()
    """Added to those of the base classes, and to the typed parameters of `call`."""
    input_schema: ClassVar[Mapping[str, Any] | None] = None
    output_schema: ClassVar[Mapping[str, Any] | None]
    """By default it comes from the return annotation. `None` publishes none."""
    behaviour: ClassVar[Behaviour | Sequence[Behaviour]]
    root: ClassVar[bool]
    max_bytes: ClassVar[int]
    long_running: ClassVar[bool]
    ui: ClassVar[str | Card]
    visibility: ClassVar[Visibility]


class Resource(Primitive):
    """Something a client can read. Give it a `uri` and define `read`, plain or async."""

    uri: ClassVar[str]
    mime_type: ClassVar[str]
    cache_ttl: ClassVar[float]
    max_bytes: ClassVar[int]
    long_running: ClassVar[bool]
    subscribe: ClassVar[bool]
    complete: ClassVar[Mapping[str, Callable[..., Any]]]


class Prompt(Primitive):
    """Messages that a user can start from. Define `call`, plain or async."""

    arguments: ClassVar[Sequence[Argument]] = ()
    root: ClassVar[bool]
    long_running: ClassVar[bool]
    complete: ClassVar[Mapping[str, Callable[..., Any]]]
