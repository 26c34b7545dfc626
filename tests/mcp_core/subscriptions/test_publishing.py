import asyncio
import sys
import threading

import pytest
from litestar import post as route

from mcp_core.subscriptions import notify
from tests.mcp_core.subscriptions.ears import listening, post
from tests.support.commands import clean_environment
from tests.support.services import ROOT

ROOM = "app://rooms/1"


@route("/touch")
async def touch() -> None:
    notify(ROOM)


@route("/touch-in-thread", sync_to_thread=True)
def touch_in_thread() -> None:
    notify(ROOM)


async def test_any_thread_can_notify(hotel):
    async with listening(await hotel.serve(), ROOM) as ear:
        threading.Thread(target=notify, args=[ROOM]).start()
        await ear.hears(ROOM)


@pytest.mark.parametrize("path", ["/touch", "/touch-in-thread"])
async def test_a_request_notifies_its_own_app_alone(hotel, path):
    ours, theirs = await hotel.serve(touch, touch_in_thread), await hotel.serve()
    async with listening(ours, ROOM) as ear, listening(theirs, ROOM) as other:
        await post(ours.replace("/mcp", path))
        await ear.hears(ROOM)
        assert not other.heard


async def test_outside_a_request_only_the_app_whose_resource_changed_tells(hotel):
    names = {"ours": "Oak", "theirs": "Elm"}

    async def by_app(resource):
        return names[resource.ctx.server.config.name]

    hotel.rooms[1] = by_app
    ours, theirs = await hotel.serve(name="ours"), await hotel.serve(name="theirs")
    async with listening(ours, ROOM) as ear, listening(theirs, ROOM) as other:
        names["ours"] = "Pine"
        notify(ROOM)
        await ear.hears(ROOM)
        assert not other.heard


def test_a_uri_that_reaches_nobody_is_logged(caplog, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REDIS_URL", "")
    notify("app://misspelt/1")
    assert "reached nobody" in caplog.text
    with pytest.raises(TypeError, match="as a string"):
        notify(1)


async def run_job(code, redis_url, folder):
    job = await asyncio.create_subprocess_exec(
        sys.executable, "-c", code, cwd=folder, env=clean_environment(REDIS_URL=redis_url)
    )
    assert await job.wait() == 0


JOB = f"import os; from mcp_core import notify; notify({ROOM!r}); os._exit(0)"


async def test_a_process_with_no_app_can_notify_and_exit_abruptly(hotel, redis, tmp_path):
    ours = await hotel.serve(redis_url=f"{redis.url}/1")
    theirs = await hotel.serve(redis_url=f"{redis.url}/2")
    async with listening(ours, ROOM) as ear, listening(theirs, ROOM) as other:
        await run_job(JOB, f"{redis.url}/1", tmp_path)
        await ear.hears(ROOM)
        assert not other.heard


async def test_a_job_can_commit_and_exit_abruptly(hotel, redis, tmp_path):
    job = f"""
import os
from sqlalchemy import create_engine
from sqlalchemy.orm import Session
from mcp_core import watch_model
from tests.mcp_core.subscriptions.worker import Base, Counter
watch_model(Counter, {hotel.template!r})
Base.metadata.create_all(engine := create_engine("sqlite://"))
session = Session(engine)
session.add(Counter(id=1, value=0))
session.commit()
os._exit(0)
"""
    async with listening(await hotel.serve(redis_url=redis.url), ROOM) as ear:
        await run_job(f"import sys; sys.path.append({str(ROOT)!r}){job}", redis.url, tmp_path)
        await ear.hears(ROOM)


async def test_a_job_reaches_only_its_product_among_several_on_one_database(hotel, redis, tmp_path):
    names = {"ours": "Oak", "theirs": "Elm"}

    async def by_app(resource):
        return names[resource.ctx.server.config.name]

    hotel.rooms[1] = by_app
    ours, theirs = [await hotel.serve(name=name, redis_url=redis.url) for name in names]
    with_app = f"""
from litestar import Litestar
from mcp_core import MCPPlugin, notify, self_published
watchers = [self_published({hotel.template!r})]
plugin = MCPPlugin(name="ours", auth=None, redis_url={redis.url!r}, watchers=watchers)
app = Litestar(plugins=[plugin])
notify({ROOM!r})
"""
    async with listening(ours, ROOM) as ear, listening(theirs, ROOM) as other:
        names["ours"] = "Pine"
        await run_job(JOB, redis.url, tmp_path)
        await ear.hears(ROOM)
        await run_job(with_app, "", tmp_path)
        await ear.hears(ROOM)
        assert not other.heard


@pytest.mark.slow
async def test_the_package_works_without_its_extras(tmp_path):
    absent = "import sys; sys.modules['redis'] = sys.modules['sqlalchemy'] = None;"
    await run_job(absent + JOB, "", tmp_path)
