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
