import pytest

from tests.support.wire import client_of

CARD = "shop/card.html"


@pytest.fixture
def served(app_with, ui):
    async def serve(html):
        (ui / CARD).write_bytes(html if isinstance(html, bytes) else html.encode())
        async with client_of(app_with(greet={"ui": CARD})) as client:
            return (await client.read_resource(f"ui://{CARD}")).contents[0].text

    return serve


async def test_local_files_are_inlined_however_the_tags_are_written(served, ui):
    (ui / "shop/my card.js").write_text("run()")
    (ui / "base.css").write_text("p { margin: 0 }")
    (ui / "shop/dot.png").write_bytes(b"dot")
    html = await served(
        "<!doctype html>\n<p>é\u2028</p><LINK HREF='../base.css?2' REL=Stylesheet media=print />\n"
        '<img\n  alt="a &quot;dot&quot;" src=dot.png>\n'
        '<script type="module" src="my%20card.js"></script>'
    )
    assert html == (
        '<!doctype html>\n<p>é\u2028</p><style media="print">p { margin: 0 }</style>\n'
        '<img alt="a &quot;dot&quot;" src="data:image/png;base64,ZG90">\n'
        '<script type="module">run()\n</script>'
    )


async def test_all_else_is_left_as_it_is(served):
    html = (
        '<!-- <script src="gone.js"></script> --><script src="https://cdn.example/a.js"></script>'
        '<img src="data:,"><img src="//cdn.example/a.png"><img><link rel="icon" href="a.ico">'
        "<script>write('<img src=\"made.png\">')</script>&amp; &nope"
    )
    assert await served(html) == html


async def test_a_card_saved_on_windows_is_the_same_card(served):
    html = '<!doctype html>\n<p>Café</p>\n<script src="mcp:host.js"></script>\n'
    assert await served(html.replace("\n", "\r\n").encode("utf-8-sig")) == await served(html)


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<p>\nCafé</p>".encode("cp1252"), "shop/card.html, line 2, is not UTF-8"),
        ("<p>Café</p>".encode("utf-16"), "is not UTF-8"),
        (
            b'\n<script src="gone.js"></script>',
            "card.html, line 2: there is no file 'shop/gone.js'",
        ),
        (b'<img src="../../secret.html">', "inside ui_base"),
        (b"\n", "is empty"),
        (b'<img src="card.html">', "is not an image"),
        (b'<script defer src="card.html"></script>', 'Write type="module"'),
    ],
)
def test_a_card_that_cannot_be_bundled_stops_start_up(refusal, ui, html, words):
    (ui / CARD).write_bytes(html)
    assert words in refusal(greet={"ui": CARD})
