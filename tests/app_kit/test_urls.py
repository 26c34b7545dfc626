import pytest
from hypothesis import given
from hypothesis import strategies as st

from app_kit.urls import canonical_url, is_loopback, is_under, well_known_path, well_known_url


@pytest.mark.parametrize(
    ("spelling", "canonical"),
    [
        ("HTTPS://Example.COM:443/mcp/", "https://example.com/mcp"),
        ("http://example.com:80/", "http://example.com"),
        ("https://example.com:80/MCP", "https://example.com:80/MCP"),
        ("https://example.com/%6dcp/a%2fb/é", "https://example.com/mcp/a%2Fb/%C3%A9"),
        ("https://example.com/a/./b/%2E%2E/c?x=%7e", "https://example.com/a/c?x=~"),
        ("https://bücher.example/mcp", "https://xn--bcher-kva.example/mcp"),
        ("http://[0:0:0:0:0:0:0:1]:8000", "http://[::1]:8000"),
    ],
)
def test_equivalent_spellings_have_one_canonical_form(spelling, canonical):
    assert canonical_url(spelling) == canonical


@pytest.mark.parametrize(
    "url",
    [
        *("", "/mcp", "example.com", "ftp://example.com", "https://", "https://example.com:x"),
        *("https://u@example.com", "https://example.com/#", "https://exa\nmple.com"),
        *("https://example.com\\.other.test", "https://a..b", "https://ex%61mple.com"),
    ],
)
def test_what_cannot_name_a_resource_is_refused(url):
    with pytest.raises(ValueError):
        canonical_url(url)
    assert not is_under(url, "https://example.com")


@given(st.lists(st.sampled_from([*"/.%?aé2eEfF5", "%2e", "%25", "%2F", ".."]), max_size=12))
def test_the_canonical_form_is_its_own_canonical_form(pieces):
    once = canonical_url("https://example.com/" + "".join(pieces))
    assert canonical_url(once) == once


@pytest.mark.parametrize(
    ("url", "under"),
    [
        ("https://example.com/mcp", True),
        ("https://EXAMPLE.com:443/mcp/rooms", True),
        ("https://example.com/mcp-admin", False),
        ("https://example.com/mcp/../admin", False),
        ("https://example.com/mcp%2Frooms", False),
        ("http://example.com/mcp", False),
        ("https://example.com:8443/mcp", False),
    ],
)
def test_a_resource_is_under_another_by_whole_segments(url, under):
    assert is_under(url, "https://example.com/mcp/") is under


def test_loopback_is_localhost_or_a_loopback_address():
    assert all(map(is_loopback, ["http://LOCALHOST:1/x", "http://127.0.0.2", "http://[::1]"]))
    lookalikes = ["localhost.example.com", "127.0.0.1@example.com", "example.com\\@localhost", "["]
    assert not any(is_loopback(f"http://{host}") for host in lookalikes)


def test_the_well_known_name_goes_between_the_host_and_the_path():
    assert well_known_path("https://example.com/", "x") == "/.well-known/x"
    assert well_known_url("https://example.com/a/b", "x") == "https://example.com/.well-known/x/a/b"
