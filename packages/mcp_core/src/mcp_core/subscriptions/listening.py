"""`subscriptions/listen`."""

from contextlib import closing
from typing import Any

import msgspec
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY

from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError, PublicError
from mcp_core.results import Result
from mcp_core.subscriptions.reading import is_passing, read_first
from mcp_core.subscriptions.subscriber import Subscriber

MAX_ID_LENGTH = 1024  # it is held, and repeated in every notification


class _Filter(msgspec.Struct, rename="camel"):
    """The lists never change while a server runs, so their notifications are not offered."""

    resource_subscriptions: list[str] | None = None


class _Params(msgspec.Struct):
    notifications: _Filter


async def listen(ctx: RequestContext) -> Result:
    uris = _asked_for(ctx)
    meta: dict[str, Any] = {"_meta": {SUBSCRIPTION_ID_META_KEY: ctx.id}}
    with (
        ctx.server.live.streams.hold(ctx) as stream,
        closing(Subscriber(ctx, stream)) as subscriber,
    ):
        await _acknowledge(subscriber, uris, meta)
        await subscriber.serve(meta)
    return meta


def check_count(ctx: RequestContext, count: int) -> None:
    if count > (most := ctx.server.config.limits.uris_per_subscription):
        raise ProtocolError(f"A subscription may hold {most} URIs (Limits.uris_per_subscription).")


async def why_not(ctx: RequestContext, uri: object) -> ProtocolError:
    """The error for a URI that is not subscribable. It reveals nothing that is hidden."""
    await ctx.server.find_resource(ctx, uri)
    return ProtocolError("This resource offers no subscriptions.", data={"uri": uri})


def _asked_for(ctx: RequestContext) -> list[str]:
    try:
        uris = msgspec.convert(ctx.params, _Params).notifications.resource_subscriptions or []
    except msgspec.ValidationError as error:
        raise ProtocolError(f"Invalid params: {error}") from None
    check_count(ctx, len(uris))
    if len(str(ctx.id)) > MAX_ID_LENGTH:
        raise ProtocolError(f"A subscription's id may have {MAX_ID_LENGTH} characters.")
    return [*dict.fromkeys(uris)]


async def _acknowledge(subscriber: Subscriber, uris: list[str], meta: dict[str, Any]) -> None:
    """Agree to the URIs that the caller can read. If there are none, say why not."""
    ctx, refusal = subscriber.ctx, None
    for uri in uris:
        try:
            if (subscription := subscriber.add(uri)) is None:
                raise await why_not(ctx, uri)
            subscription.confirm(await read_first(ctx, uri))
        except (PublicError, ProtocolError) as error:
            if is_passing(error):
                raise
            subscriber.remove(uri)
            refusal = refusal or error
    agreed = [*subscriber.subscriptions]
    if refusal is not None and not agreed:
        raise refusal
    notifications = {"resourceSubscriptions": agreed} if agreed else {}
    params = {"notifications": notifications, **meta}
    await ctx.reply.notify("notifications/subscriptions/acknowledged", params)
