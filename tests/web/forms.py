"""Filling in the forms."""

from playwright.sync_api import expect


def named(page, name):
    return page.locator(f"[name='{name}']")


def choose(page, name, value):
    """Picks the trainer or the data set, and waits for its fields."""
    named(page, name).wait_for()
    page.wait_for_load_state()  # until then the form's script may not be listening
    named(page, name).select_option(value)
    expect(named(page, name).locator("[selected]")).to_have_text(value)


def parameter(page, name, mode, **parts):
    page.get_by_label(f"{name}: how it is set", exact=True).select_option(mode)
    for part, text in parts.items():
        page.get_by_label(f"{name}: {part}", exact=True).fill(text)


def submit(page):
    page.get_by_role("button", name="Submit experiment").click()
    page.wait_for_url("**/experiments/*")
    return page.url.rpartition("/")[2]


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path()


def lose_one_reply(page, url):
    """The server gets the next such request, and the page gets no answer."""

    def lose(route):
        route.fetch()
        route.abort("connectionreset")

    page.refusals.add("ERR_CONNECTION_RESET")
    page.route(url, lose, times=1)
