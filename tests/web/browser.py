"""Headless Chromium, for the tests and the benchmark."""

import shutil
from contextlib import contextmanager
from itertools import combinations

from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 120_000


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


def printed_address(server):
    """What `sweepd sign-in` prints. It works once."""
    return f"{server.url}/sign-in#{server.post('/sign-in-keys')['key']}"


def new_page(browser, server):
    context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def sign_in(page, server):
    page.goto(printed_address(server))
    page.wait_for_url(f"{server.url}/")


def drawn(page, name):
    """A chart's section, once it is up to date. Charts are drawn only near the screen."""
    section = page.locator(f"#{name}")
    section.scroll_into_view_if_needed()
    version = page.locator("[data-version]").get_attribute("data-version")
    expect(section).to_have_attribute("data-drawn", version)
    return section


def draw_all(page):
    for name in page.locator("[data-chart]").evaluate_all("all => all.map(one => one.id)"):
        drawn(page, name)


def overlapping(page, selector):
    """The pairs of boxes that cover each other, among two or more elements."""
    boxes = page.locator(selector).evaluate_all("all => all.map(e => e.getBoundingClientRect())")
    assert boxes[1:]
    sides = ("left", "right"), ("top", "bottom")
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if all(a[start] < b[end] and b[start] < a[end] for start, end in sides)
    ]
