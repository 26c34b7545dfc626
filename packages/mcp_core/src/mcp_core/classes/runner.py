"""The path of one call to a class: guards, `invoke`, the method, `rescue_from`, the result."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from mcp_core.classes.base import Primitive
from mcp_core.classes.binder import Binder
from mcp_core.classes.guards import Admit
from mcp_core.classes.rescue import find_rescue, rescues_of
from mcp_core.classes.signature import Signature
from mcp_core.context import RequestContext
from mcp_core.errors import PublicError
from mcp_core.hooks import settle
from mcp_core.results import Result
from mcp_core.routes.injection import in_thread
from mcp_core.routes.unwinding import unwrap
from mcp_core.schemas import Arguments

Convert: TypeAlias = Callable[[RequestContext, Any], Result]
Work: TypeAlias = Callable[..., Awaitable[Any]]
Inject: TypeAlias = Callable[[RequestContext, Work], Awaitable[Any]]
"""Calls the work with the method's dependencies, which see any exception that it raises."""


class Runner:
    """Everything about a class that can be worked out before its first call, in one app."""

    def __init__(
        self,
        cls: type[Primitive],
        method: str,
        signature: Signature,
        arguments: Arguments,
        *,
        admit: Admit | None,
        inject: Inject | None,
        convert: Convert,
    ) -> None:
        self._cls = cls
        self._method = method
        self._is_async = inspect.iscoroutinefunction(getattr(cls, method))
        self._check = arguments.check
        self._bind = Binder(signature, arguments.schema).bind
        self._contexts = signature.contexts
        self._rescues = rescues_of(cls)
        self._admit = admit
        self._inject = inject
        self._convert = convert

    async def run(self, ctx: RequestContext, arguments: dict[str, Any]) -> Result:
        """The entry's `invoke`. Guards come first, where no override or rescue can skip them."""
        if self._admit is not None:
            await self._admit(ctx)
        instance = self._cls.bound(ctx, self)
        try:
            value = await instance.invoke(arguments)
        except Exception as error:
            rescue = find_rescue(self._rescues, error)
            if rescue is None and isinstance(error, ExceptionGroup):  # from a task group
                cause = unwrap(error)
                rescue = find_rescue(self._rescues, cause)
                if rescue is None and isinstance(cause, PublicError):
                    raise cause from None
            if rescue is None:
                raise
            value = await settle(getattr(instance, rescue[0])(rescue[1]))
        return self._convert(ctx, value)

    def call(self, instance: Primitive, arguments: dict[str, Any]) -> Awaitable[Any]:
        """What the base class's `invoke` does."""
        keywords = self._bind(self._check(arguments))
        if self._contexts:
            keywords = keywords | dict.fromkeys(self._contexts, instance.ctx)
        method = getattr(instance, self._method)
        work = method if self._is_async else in_thread(method)
        if self._inject is None:
            return work(**keywords)
        return self._inject(instance.ctx, lambda **provided: work(**keywords, **provided))
