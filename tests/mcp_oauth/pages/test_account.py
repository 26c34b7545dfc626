from tests.mcp_oauth.parties import PASSWORD, refusal

NEW = "a new pass phrase"


async def change_password(browser, **changes):
    fields = {"current_password": PASSWORD, "new_password": NEW, "confirm_password": NEW}
    return await browser.submit(await browser.open("/oauth/password"), **fields | changes)


async def test_disconnecting_ends_all_of_one_apps_grants_and_nobody_elses(server):
    app = await server.register(client_name="<i>Notes</i>")
    await server.oauth.users.add("bob", PASSWORD)
    bobs = server.new_browser()
    await bobs.sign_in("bob")
    first, second = await app.connect(), await app.connect(scope="write")
    kept = await app.connect(bobs)

    page = await server.browser.open("/oauth/account")
    assert page.text.count("&lt;i&gt;Notes&lt;/i&gt;") == 1
    assert "See your orders" in page.text and "Place and cancel orders" in page.text
    page = await server.browser.submit(page, "account")

    assert "No app is connected" in page.text
    for tokens in (first, second):
        assert not await server.is_active(tokens)
        assert refusal(await app.refresh(tokens)) == (400, "invalid_grant")
    assert await server.is_active(kept)


async def test_a_new_password_signs_other_browsers_out_and_keeps_apps(server, app):
    tokens, other = await app.connect(), server.new_browser()
    await other.sign_in()
    assert "Your password is changed." in (await change_password(server.browser)).text
    assert (await other.open("/oauth/account")).url.path == "/oauth/login"
    assert (await other.sign_in()).status_code == 400
    assert (await other.sign_in(password=NEW)).status_code == 200
    assert await server.is_active(tokens)


async def test_a_new_password_can_disconnect_every_app(server, app):
    tokens = await app.connect()
    await change_password(server.browser, disconnect="on")
    assert not await server.is_active(tokens)


async def test_a_change_that_is_wrong_says_why_and_changes_nothing(server):
    await server.browser.sign_in()
    for change, words in [
        ({"current_password": "wrong"}, "current password is wrong"),
        ({"confirm_password": "other words"}, "passwords differ"),
        ({"new_password": "short", "confirm_password": "short"}, "8 to 1024"),
    ]:
        page = await change_password(server.browser, **change)
        assert page.status_code == 400 and words in page.text
    assert (await server.new_browser().sign_in()).status_code == 200


async def test_an_open_session_gives_no_free_guesses_at_the_password(start):
    server = await start(login_rate_per_account="1/hour")
    await server.browser.sign_in()
    tries = [await change_password(server.browser, current_password="wrong") for _ in range(3)]
    assert [page.status_code for page in tries] == [400, 400, 429]
