from playwright.sync_api import expect

ONE = {"budget": {"trials": 1}}


def test_ticks_and_focus_hold_while_the_list_changes(page, server):
    first, second = server.run(**ONE), server.run(**ONE)
    page.goto("/")
    expect(page.locator(f"#row-{first}")).to_contain_text(first)
    page.locator(f"#tick-{first}").check()
    link = page.locator(f"#row-{second} a").first
    link.focus()
    third = server.run(**ONE)
    expect(page.locator(f"#row-{third}")).to_contain_text("1 trial")
    expect(link).to_be_focused()

    failed = page.get_by_role("link", name="failed", exact=True)
    failed.press("Enter")
    expect(page.locator(f"#row-{first}")).to_have_count(0)
    expect(failed).to_be_focused()
    page.get_by_role("link", name="all", exact=True).click()
    expect(page.locator(f"#tick-{first}")).to_be_checked()
    page.locator(f"#tick-{third}").check()
    failed.click()
    page.get_by_role("button", name="Compare ticked (2)").click()
    expect(page.locator("[data-experiment]")).to_have_count(2)


def test_filters_narrow_the_list(page, server):
    tagged, plain = (
        server.run(name="Web sieve", tags=["a&b"], **ONE),
        server.run(name="sieve", **ONE),
    )
    page.goto("/")
    page.get_by_label("Part of the name").fill("SIEVE")
    expect(page.locator("tbody code")).to_have_text([plain, tagged])
    page.get_by_role("link", name="a&b").click()
    expect(page.locator("tbody code")).to_have_text([tagged])
    expect(page.get_by_label("Tag")).to_have_value("a&b")


def test_a_comparison_shows_what_differs_and_outlives_a_deletion(page, server):
    low, high, gone = (server.run(params={"x": x, "n": 2}, **ONE) for x in (0.1, 0.6, 0.3))
    server.http.delete(f"/experiments/{gone}")
    page.goto(f"/compare?id={low}&id={gone}&id={high}")
    expect(page.locator(".differences")).to_have_text(["params.x: 0.6", "params.x: 0.1"])
    expect(page.locator("#missing")).to_contain_text(gone)


def test_only_those_who_may_change_an_experiment_are_offered_to(server, site):
    token = server.post("/tokens", {"name": "web-guest", "access": "write"})["token"]
    guest = {"Authorization": f"Bearer {token}"}
    spec = {"trainer": "probe", **ONE}
    own = server.wait(server.http.post("/experiments", json=spec, headers=guest).json()["id"])["id"]
    for key, headers, offered in [(own, guest, 1), (own, {}, 1), (server.run(**ONE), guest, 0)]:
        html = site.get(f"/experiments/{key}", headers=headers).text
        assert [html.count(f'id="{name}"') for name in ("delete", "open-extend")] == [offered] * 2
