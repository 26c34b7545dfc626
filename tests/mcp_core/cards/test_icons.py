import pytest

from mcp_core import Icon
from tests.support.wire import client_of


async def test_a_file_becomes_a_data_url_and_a_url_stays(app_with, ui):
    (ui / "cart.SVG").write_text("<svg/>")
    icons = [Icon("cart.SVG", sizes=["any"], theme="dark"), Icon("https://cdn.example/cart.png")]
    async with client_of(app_with(greet={"icons": icons})) as client:
        [tool] = (await client.list_tools()).tools
    assert [icon.model_dump(exclude_none=True) for icon in tool.icons] == [
        {
            "src": "data:image/svg+xml;base64,PHN2Zy8+",
            "mime_type": "image/svg+xml",
            "sizes": ["any"],
            "theme": "dark",
        },
        {"src": "https://cdn.example/cart.png"},
    ]


@pytest.mark.parametrize(
    ("src", "words"),
    [
        ("missing.png", "there is no file"),
        ("../secret.html", "inside ui_base"),
        ("shop/card.html", "is not an image"),
        ("photo.png", "over 65536 bytes"),
        ("http://cdn.example/cart.png", "Use an https: URL"),
    ],
)
def test_a_wrong_icon_stops_start_up(refusal, ui, src, words):
    (ui / "photo.png").write_bytes(bytes(65537))
    assert words in refusal(greet={"icons": [Icon(src)]})
