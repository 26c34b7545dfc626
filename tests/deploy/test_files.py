"""The deployment's files, read by the programs that use them."""

import json
import re

import pytest

from tests.support.commands import run
from tests.support.services import ROOT, find
from tests.support.stack import compose_services

pytestmark = pytest.mark.tools


def published(services):
    return {
        (name, port.get("host_ip"), port["published"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }


def caddy_server(services, tmp_path):
    command = [find("caddy"), "adapt", "--config", ROOT / "infra/Caddyfile"]
    result = run(*command, cwd=tmp_path, env=services["proxy"]["environment"])
    assert result.stderr == ""
    (server,) = json.loads(result.stdout)["apps"]["http"]["servers"].values()
    return server


def test_with_no_setting_only_the_proxy_is_published_and_only_on_loopback(tmp_path):
    services = compose_services(tmp_path)
    assert published(services) == {("proxy", "127.0.0.1", "8000")}
    assert services["auth"]["environment"]["PUBLIC_URL"] == "http://127.0.0.1:8000"
    assert caddy_server(services, tmp_path)["listen"] == [":8000"]


def test_the_proxy_lets_a_quick_reply_overlap_the_end_of_its_request(tmp_path):
    assert caddy_server(compose_services(tmp_path), tmp_path)["enable_full_duplex"] is True


def test_a_domain_turns_on_tls(tmp_path):
    services = compose_services(tmp_path, DOMAIN="mcp.example.com")
    assert published(services) == {("proxy", None, "80"), ("proxy", None, "443")}
    for name in ("setup", "auth", "app-1", "app-2"):
        assert services[name]["environment"]["PUBLIC_URL"] == "https://mcp.example.com"
    server = caddy_server(services, tmp_path)
    assert server["listen"] == [":443"]
    assert server["routes"][0]["match"] == [{"host": ["mcp.example.com"]}]


def test_every_image_is_pinned_or_built_here_and_every_server_is_checked(tmp_path):
    dockerfile = (ROOT / "infra/Dockerfile").read_text()
    for service in compose_services(tmp_path).values():
        if "build" in service:
            assert f" AS {service['build']['target']}\n" in dockerfile
        else:
            assert re.search(r":\d+\.\d+", service["image"])
        assert ("healthcheck" in service) == ("restart" in service)


def test_actionlint_accepts_the_workflow():
    assert run(find("actionlint"), ".github/workflows/ci.yml", cwd=ROOT).stdout == ""
