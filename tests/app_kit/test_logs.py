import io
import json
import logging
import sys

from app_kit.audit import audit
from app_kit.logs import AUDIT, JSONLines
from tests.support.commands import run

SCRIPT = """
import logging.config, pathlib, sys
from app_kit.audit import audit
from app_kit.logs import log_config

logging.config.dictConfig(log_config(*sys.argv[1:]))
audit("login", user="ada\\nforged", path=pathlib.Path("x"))
audit("login", user="\\ud800", tries=2)
logging.getLogger("authlib.oauth2").debug("token hunter2")
logging.getLogger("httpx2").info("GET /callback?code=hunter2")
logging.getLogger("uvicorn.access").info("%s %d", "/callback?code=hunter2", 200)
try:
    1 / 0
except ZeroDivisionError:
    log = logging.getLogger("shop")
    log.exception("Crashed in %s", "refund", extra={"reference": "r1", "level": 3})
"""


def logged(*options):
    result = run(sys.executable, "-c", SCRIPT, *options, cwd=".")
    assert result.stdout == ""
    assert "hunter2" not in result.stderr
    return result.stderr.splitlines()


def test_json_logs_are_one_object_a_line_with_no_query_or_token():
    login, odd, access, crash = map(json.loads, logged("json", "debug"))
    assert login.pop("time").endswith("Z")
    assert login == {
        "level": "info",
        "logger": "moorage.audit",
        "event": "login",
        "user": "ada\nforged",
        "path": "x",
    }
    assert (odd["user"], odd["tries"], access["message"]) == ("\\ud800", 2, "/callback 200")
    assert crash["level"] == "error"
    assert (crash["message"], crash["reference"]) == ("Crashed in refund", "r1")
    assert "ZeroDivisionError" in crash["exception"]


def test_audit_lines_are_kept_at_any_level_and_text_cannot_forge_one():
    first, _, crash, *_ = logged("text", "error")
    assert "login user='ada\\nforged'" in first
    assert crash.endswith("Crashed in refund")


def test_an_apps_own_handler_gets_the_event_and_its_fields(caplog):
    audit("unheard")
    with caplog.at_level(logging.INFO, "moorage.audit"):
        audit("call", name="100%s")
    assert [(r.event, r.fields) for r in caplog.records] == [("call", {"name": "100%s"})]


def test_an_apps_own_handler_does_not_change_the_json_line(caplog, monkeypatch):
    stream = io.StringIO()
    with caplog.at_level(logging.INFO, AUDIT):
        for others in ([], [logging.NullHandler()]):
            monkeypatch.setattr(logging.getLogger(AUDIT), "handlers", [JSONLines(stream), *others])
            audit("call", name="echo")
    alone, beside = (json.loads(line) | {"time": ""} for line in stream.getvalue().splitlines())
    assert alone == beside
