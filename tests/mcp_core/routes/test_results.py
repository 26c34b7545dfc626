"""A response becomes the result that a model can use, and keeps its output schema's promise."""

import asyncio
from base64 import b64decode
from dataclasses import dataclass
from itertools import repeat
from typing import Annotated, Any, Literal

import pydantic
import pytest
from litestar import Litestar, Response, delete, get, post
from litestar.background_tasks import BackgroundTask
from litestar.config.compression import CompressionConfig
from litestar.di import NamedDependency
from litestar.pagination import OffsetPagination
from litestar.params import FromQuery
from litestar.plugins.pydantic import PydanticPlugin
from litestar.response import File, Redirect, Stream
from msgspec import Meta, Struct

from mcp_core import MCPPlugin, RequestContext, mcp_options
from tests.support.routes import exposed, failure, result, text_of, tools_of
from tests.support.servers import serve
from tests.support.wire import both_eras, client_of, connect, http_client


class Item(Struct):
    id: Annotated[int, Meta(ge=1)]


@dataclass
class Note:
    text: str


def returning(annotation, value, **keywords):
    @get(**keywords)
    async def show() -> annotation:
        return value() if callable(value) else value

    return show


async def call(handler, **options):
    async with client_of(exposed(handler, **options)) as client:
        return (await tools_of(client))["show"], await client.call_tool("show", {})


@both_eras
async def test_an_object_is_text_and_structured_content(mode):
    async with client_of(exposed(returning(Item, Item(1))), mode=mode) as client:
        tool, outcome = (await tools_of(client))["show"], await client.call_tool("show", {})
    assert (text_of(outcome), outcome.structured_content) == ('{"id":1}', {"id": 1})
    assert tool.output_schema["properties"] == {"id": {"type": "integer"}}


@pytest.mark.parametrize(
    ("annotation", "value", "structured"),
    [
        (list[Item], [Item(1)], {"result": [{"id": 1}]}),
        (int, 3, {"result": 3}),
        (Item | None, None, {"result": None}),
        (Item | None, Item(1), {"result": {"id": 1}}),
        (Item | Note, Note("a"), {"text": "a"}),
        (Response[list[Item]], Response([Item(1)]), {"result": [{"id": 1}]}),
        (Item, Item(0), {"id": 0}),
        (
            OffsetPagination[Item],
            OffsetPagination([Item(1)], 1, 0, 1),
            {"items": [{"id": 1}], "limit": 1, "offset": 0, "total": 1},
        ),
        (list[Item], [Item(1)] * 5000, {"result": [{"id": 1}] * 5000}),
    ],
)
async def test_schema_and_value_are_wrapped_alike(annotation, value, structured):
    tool, outcome = await call(returning(annotation, value))
    assert outcome.structured_content == structured
    assert ("result" in tool.output_schema.get("properties", {})) == ("result" in structured)


async def test_without_a_known_type_there_is_structured_content_and_no_schema():
    for value, structured in [([1], {"result": [1]}), ({"a": 1}, {"a": 1})]:
        tool, outcome = await call(returning(Any, value))
        assert (tool.output_schema, outcome.structured_content) == (None, structured)


async def test_no_schema_is_promised_where_the_app_may_change_the_body():
    async def envelope(response):
        return Response({"data": response.content})

    tool, outcome = await call(returning(Item, Item(1), after_request=envelope))
    assert (tool.output_schema, outcome.structured_content) == (None, {"data": {"id": 1}})


async def test_a_before_request_hook_costs_the_schema_only_if_it_may_answer():
    def looks(request) -> None: ...

    async def answers(request) -> dict[str, bool] | None:
        return {"closed": True}

    tool, _ = await call(returning(Item, Item(1)), app={"before_request": looks})
    assert tool.output_schema["required"] == ["id"]
    tool, outcome = await call(returning(Item, Item(1)), app={"before_request": answers})
    assert (tool.output_schema, outcome.structured_content) == (None, {"closed": True})


@pytest.mark.parametrize("value", [{"id": "one"}, [1], Response(None, status_code=204)])
async def test_a_result_that_breaks_its_annotation_is_an_error_that_says_it_ran(value):
    _, outcome = await call(returning(Item, value))
    assert outcome.is_error
    assert outcome.structured_content is None
    assert "did run" in text_of(outcome)


@pytest.mark.parametrize("body", [b'1},"isError":true,"x":{"y":1', b"{", b'"\xff"'])
async def test_a_body_that_only_claims_to_be_json_is_never_spliced_in(body):
    _, outcome = await call(returning(bytes, body, media_type="application/json"))
    assert not outcome.is_error
    assert outcome.structured_content is None


class Person(pydantic.BaseModel):
    full_name: str = pydantic.Field(alias="fullName")
    nickname: str | None

    @pydantic.computed_field
    def initial(self) -> str:
        return self.full_name[0]


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ({}, {"full_name": "Ada", "nickname": None, "initial": "A"}),
        ({"prefer_alias": True, "exclude_none": True}, {"fullName": "Ada", "initial": "A"}),
    ],
)
async def test_a_pydantic_model_is_described_as_the_app_writes_it(options, written):
    show = returning(Person, Person(fullName="Ada", nickname=None), opt=mcp_options())
    plugins = [PydanticPlugin(**options), MCPPlugin(name="test", auth=None)]
    async with client_of(Litestar([show], plugins=plugins, logging_config=None)) as client:
        assert await result(client, "show") == written
        assert (await tools_of(client))["show"].output_schema["properties"].keys() >= {*written}


async def test_no_content_is_a_short_confirmation():
    @delete()
    async def remove() -> None: ...

    @post()
    async def ping() -> None: ...

    async with client_of(exposed(remove, ping)) as client:
        assert await result(client, "remove") == "204 No Content. Done."
        assert await result(client, "ping") == "201 Created. Done."
        assert [tool.output_schema for tool in (await tools_of(client)).values()] == [None, None]


async def test_each_media_type_gets_its_own_kind_of_block():
    @get()
    async def show(kind: FromQuery[str]) -> Response[bytes]:
        return Response(b"a,\xe9" if "csv" in kind else b"\x89\x00", media_type=kind)

    async with client_of(exposed(show)) as client:
        png, wav, pdf, csv, unlabelled = [
            (await client.call_tool("show", {"kind": kind})).content[0]
            for kind in [
                *("image/png", "audio/wav", "application/pdf"),
                *("text/csv; charset=latin-1", "text/plain"),
            ]
        ]
    assert (png.type, png.mime_type, b64decode(png.data)) == ("image", "image/png", b"\x89\x00")
    assert (wav.type, wav.mime_type) == ("audio", "audio/wav")
    assert (pdf.resource.mime_type, pdf.resource.blob) == ("application/pdf", "iQA=")
    assert csv.text == "a,é"
    assert unlabelled.resource.mime_type == "application/octet-stream"


async def test_streams_and_files_are_read_to_their_end(tmp_path):
    (path := tmp_path / "report.csv").write_text("a,b\n" * 1000)
    _, streamed = await call(returning(Stream, lambda: Stream(["one ", "two"])))
    _, filed = await call(returning(File, lambda: File(path, filename="r.csv", chunk_size=512)))
    assert text_of(streamed) == "one two"
    assert filed.content[0].text == "a,b\n" * 1000


async def test_a_redirect_is_reported_and_not_followed():
    handler = returning(Redirect, lambda: Redirect("/elsewhere"))
    _, outcome = await call(handler, result_headers=())
    assert not outcome.is_error
    assert text_of(outcome) == "302 Found. Nothing was followed.\nLocation: /elsewhere"


async def test_only_the_chosen_headers_reach_the_model():
    headers = {"Location": "/1", "ETag": "e", "X-Total-Count": "9", "X-Secret": "s"}
    handler = returning(Response[Item], lambda: Response(Item(1), headers=headers))
    _, usual = await call(handler)
    _, chosen = await call(handler, result_headers=["X-Secret"])
    assert usual.content[1].text == "Location: /1\nETag: e\nX-Total-Count: 9"
    assert chosen.content[1].text == "X-Secret: s"


async def test_long_text_is_cut_at_a_character_and_an_endless_stream_is_stopped():
    async def endless():
        for chunk in repeat("é"):
            yield chunk

    limit = mcp_options(max_bytes=5)
    for handler in [
        returning(str, "éééé", opt=limit),
        returning(Stream, lambda: Stream(endless(), media_type="text/plain"), opt=limit),
    ]:
        _, outcome = await call(handler)
        assert not outcome.is_error
        assert text_of(outcome).startswith("éé\n\n[Cut here")


@pytest.mark.parametrize(
    ("value", "kind"), [([1] * 9, "application/json"), (b"x" * 9, "image/png")]
)
async def test_json_and_binary_over_the_limit_are_refused(value, kind):
    show = returning(Any, value, media_type=kind, opt=mcp_options(max_bytes=5))
    async with client_of(exposed(show)) as client:
        assert "limit of 5 bytes (max_bytes). The operation did run" in await failure(
            client, "show"
        )


@pytest.mark.parametrize("kind", ["application/json", "text/csv", "application/zip"])
async def test_a_large_result_of_a_long_running_route_is_the_same_as_any_other(kind):
    value = ["é" * 1000] * 600
    annotation, body = (list[str], value) if "json" in kind else (bytes, "".join(value).encode())
    outcomes = [
        (await call(returning(annotation, body, media_type=kind, opt=options)))[1]
        for options in (mcp_options(), mcp_options(long_running=True))
    ]
    assert not outcomes[0].is_error
    assert outcomes[0] == outcomes[1]


async def test_a_cached_route_is_served_even_from_what_a_browser_left():
    calls = []
    show = returning(list[int], lambda: calls.append(1) or [7] * 500, cache=60)
    app = exposed(show, app={"compression_config": CompressionConfig("gzip")})
    async with serve(app) as url, http_client() as http, connect(f"{url}/mcp") as client:
        assert (await http.get(url)).headers["content-encoding"] == "gzip"
        assert await result(client, "show") == {"result": [7] * 500}
    assert calls == [1]


async def test_a_call_does_not_wait_for_a_background_task_and_shutdown_does(caplog):
    release, done = asyncio.Event(), []

    async def slowly():
        await release.wait()
        await asyncio.sleep(0.05)
        done.append(True)
        raise ValueError("the mail server is down")

    show = returning(Response[Item], lambda: Response(Item(1), background=BackgroundTask(slowly)))
    async with client_of(exposed(show)) as client:
        assert await result(client, "show") == {"id": 1}
        release.set()
    assert done == [True]
    assert "the mail server is down" in caplog.text


@pytest.mark.parametrize(
    ("annotation", "value", "text"),
    [
        (Literal["on", "off"], "on", "on"),
        (str | None, None, "null"),
        (str, "", "200 OK. The response is empty."),
        (Item | Redirect, Item(1), '{"id":1}'),
    ],
)
async def test_what_may_be_text_or_another_response_has_no_schema(annotation, value, text):
    tool, outcome = await call(returning(annotation, value))
    assert (tool.output_schema, text_of(outcome)) == (None, text)


async def test_json_on_several_lines_survives_an_event_stream():
    @get(media_type="application/json")
    async def show(ctx: NamedDependency[RequestContext]) -> bytes:
        await ctx.progress(1)
        return b' {\r\n\n "a": 1\n}\n'

    async def heard(*_): ...

    async with client_of(exposed(show)) as client:
        outcome = await client.call_tool("show", {}, progress_callback=heard)
    assert outcome.structured_content == {"a": 1}
