"""The Dockerfile's own install commands, run in a clean folder with only what it copies."""

import json
import re
import shlex
import shutil
import sys

import pytest

from app_kit.settings import new_secret
from tests.support.commands import BIN, clean_environment, run
from tests.support.servers import Process, free_port
from tests.support.services import ROOT
from tests.support.wire import http_client


def stages():
    """Each stage's parent and instructions, by name."""
    text = (ROOT / "infra/Dockerfile").read_text().replace("\\\n", "")
    found = re.findall(r"^FROM (\S+) AS (\S+)\n((?:[A-Z].*\n)*)", text, re.MULTILINE)
    return {name: (parent, body.splitlines()) for parent, name, body in found}


def instructions(stage):
    parent, own = stages()[stage]
    return (instructions(parent) if parent in stages() else []) + own


TARGETS = [name for name, (parent, _) in stages().items() if parent == "base"]


def build(target, folder):
    source, venv = folder / "src", folder / "app"
    source.mkdir()
    env = {"UV_PYTHON": sys.executable}
    for instruction in instructions(f"build-{target}"):
        kind, *words = (w for w in shlex.split(instruction) if not w.startswith("--mount"))
        words = [re.sub(r"(^|=)/app$", rf"\1{venv}", word) for word in words]
        if kind == "ENV":
            env |= dict(word.split("=") for word in words)
        elif kind == "COPY":
            copy = shutil.copytree if (ROOT / words[0]).is_dir() else shutil.copy
            copy(ROOT / words[0], source / words[1])
        elif kind == "RUN" and words[0] == "uv":  # the `pip` line only installs uv
            run(BIN / "uv", *words[1:], cwd=source, env=env)
            env.pop("UV_PYTHON", None)
    shutil.rmtree(source)
    return venv


def test_every_image_runs_as_an_ordinary_user_on_a_pinned_base():
    assert len(TARGETS) == 3
    for target in [*TARGETS, "setup"]:
        assert [line for line in instructions(target) if line.startswith("USER")] == [
            "USER 10001:10001"
        ]
    (base,) = {parent for parent, _ in stages().values()} - stages().keys()
    assert re.fullmatch(r"python:3\.\d+\.\d+-slim-\w+", base)


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("target", TARGETS)
async def test_an_image_holds_only_its_own_dependencies_and_serves_alone(target, tmp_path):
    venv = build(target, tmp_path)
    installed = {path.name for path in venv.glob("lib/*/site-packages/*")}
    foreign = {"auth-server": {"mcp", "mcp_core"}, "moorage": set()}.get(
        target, {"mcp_oauth", "authlib"}
    )
    assert "app_kit" in installed
    assert not installed & {"pytest", "uv", *foreign}

    port = free_port()
    env = {
        "PORT": port,
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}",
        "OTEL_SDK_DISABLED": "true",
        "SECRET_KEY": new_secret(),
        "PUBLIC_URL": f"http://127.0.0.1:{port}",
        "OAUTH_RESOURCES": json.dumps([{"url": "https://shop.example/mcp", "name": "Shop"}]),
    }
    program, *words = json.loads(
        instructions(target)[-1].removeprefix("CMD").replace("0.0.0.0", "127.0.0.1")
    )
    run(venv / "bin" / program, "db", "upgrade", cwd=tmp_path, env=env)
    command = [venv / "bin" / program, *words]
    with Process(command, port=port, cwd=tmp_path, env=clean_environment(**env)) as server:
        async with http_client(base_url=server.url, follow_redirects=True) as http:
            assert (await http.get("/health/ready")).json()["status"] == "ok"
            assert (await http.get("/")).status_code == 200
