from tests.mcp_oauth.parties import PASSWORD, form_of

CREDENTIALS = {"username": "ada", "password": PASSWORD}


async def is_signed_in(browser):
    return (await browser.open("/oauth/account")).url.path == "/oauth/account"


async def test_a_name_and_a_password_work_however_the_keyboard_spells_them(server):
    await server.oauth.users.add("Zo\u00eb", " caf\u00e9 &=+% au lait ")
    page = await server.browser.sign_in(" ZOE\u0308 ", " cafe\u0301 &=+% au lait ")
    assert "Signed in as <bdi>Zoë</bdi>" in page.text


async def test_a_wrong_password_an_unknown_user_and_a_disabled_one_look_alike(server, events):
    bob = await server.oauth.users.add("bob", PASSWORD)
    await server.oauth.users.disable(bob.id)
    for name, password in [("ada", "wrong"), ('"><b>', PASSWORD), ("bob", PASSWORD), ("ada", "")]:
        page = await server.browser.sign_in(name, password)
        assert page.status_code == 400 and "The username or the password is wrong." in page.text
        assert "<b>" not in page.text
    assert not await is_signed_in(server.browser)
    assert [line["user"] for line in events("sign_in_failed")] == [server.ada.id, None, bob.id]


async def test_next_leads_nowhere_but_to_our_own_pages(server):
    outside = ["https://other.example", "//other.example", "/\\other.example", "../../x", "logout"]
    await server.browser.sign_in()
    for target in [*outside, "authorize/../../x", "authorize?a#b", "account\t"]:
        response = await server.browser.get("/oauth/login", params={"next": target})
        assert response.headers["location"] == "/oauth/account", target
    browser = server.new_browser()
    page = await browser.submit(await browser.open("/oauth/login"), next=outside[0], **CREDENTIALS)
    assert page.url == f"{server.url}/oauth/account"


async def test_no_form_is_accepted_from_another_site_or_another_browser(server, app):
    await app.connect()
    browser, stranger = server.browser, server.new_browser()
    login = await stranger.open("/oauth/login")
    strangers_token = form_of(login)[1]["csrf_token"]
    pages = [await browser.open(f"/oauth/{name}") for name in ("account", "password", "logout")]
    for sender, page in [
        (stranger, login),
        *((browser, page) for page in [await app.ask(), *pages]),
    ]:
        action, fields = form_of(page)
        fields |= {**CREDENTIALS, "decision": "allow"}
        wrong = strangers_token if sender is browser else "é"
        for change, headers in [
            ({"csrf_token": ""}, {}),
            ({"csrf_token": wrong}, {}),
            ({}, {"origin": "https://other.example"}),
            ({}, {"origin": "null"}),
            ({}, {"sec-fetch-site": "same-site", "origin": server.url}),
        ]:
            response = await sender.post(action, data=fields | change, headers=headers)
            assert response.status_code == 403, (action, change, headers)
        cookieless = await server.new_browser().post(action, data=fields)
        assert cookieless.status_code == 403 and "set-cookie" not in cookieless.headers
    assert await is_signed_in(browser) and not await is_signed_in(stranger)


async def test_a_cookie_planted_before_sign_in_is_worth_nothing(server):
    victim, planter = server.browser, server.new_browser()
    await planter.open("/oauth/login")
    victim.cookies = planter.cookies
    await victim.sign_in()
    assert await is_signed_in(victim) and not await is_signed_in(planter)


async def test_a_session_ends_at_sign_out_and_in_time_even_for_a_copied_cookie(server, app, wait):
    tokens = await app.connect()
    thief = server.new_browser()
    thief.headers["cookie"] = f"oauth_session={server.browser.cookies['oauth_session']}"
    page = await server.browser.open("/oauth/logout")
    assert await is_signed_in(thief)
    assert "You are signed out." in (await server.browser.submit(page)).text
    assert not await is_signed_in(thief)
    assert await server.is_active(tokens)

    await server.browser.sign_in()
    thief.headers["cookie"] = f"oauth_session={server.browser.cookies['oauth_session']}"
    wait(12 * 3600 + 1)
    assert not await is_signed_in(thief)


async def test_on_https_the_cookie_is_locked_to_the_host(start):
    server = await start(issuer="https://auth.example")
    name, *attributes = (await server.http.get("/oauth/login")).headers["set-cookie"].split("; ")
    assert name.startswith("__Host-oauth_session=")
    assert set(attributes) == {"HttpOnly", "Path=/", "SameSite=lax", "Secure"}


async def test_no_page_can_be_framed_cached_or_run_a_script(server, app):
    pages = [await server.http.get("/oauth/login"), await app.ask(), await app.ask(client_id="x")]
    for page in pages:
        policy = page.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy and "default-src 'none'" in policy
        assert "script-src" not in policy
        assert page.headers["x-frame-options"] == "DENY"
        assert page.headers["cache-control"] == "no-store"
