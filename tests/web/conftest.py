import re

import httpx
import pytest

from tests.web.browser import CHROMIUM, chromium, new_page, sign_in


@pytest.fixture(scope="module")
def browser():
    """For one module at a time, since Playwright holds the thread's event loop meanwhile."""
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visitor(browser, server):
    """A page that has not signed in. Its test fails on a request to another origin, or on an
    error in the console other than a refusal whose status or name it adds to `visitor.refusals`."""
    page, faults = new_page(browser, server), []
    page.refusals = set()

    def on_console(message):
        refused = any(
            re.search(f"(status of |net::){each}", message.text) for each in page.refusals
        )
        if message.type == "error" and not refused:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith((f"{server.url}/", "data:", "blob:")):
            faults.append(request.url)

    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", faults.append)
    yield page
    page.context.close()
    assert not faults


@pytest.fixture
def page(visitor, server):
    sign_in(visitor, server)
    return visitor


@pytest.fixture
def site(server):
    """Plain requests for pages, with the owner's token."""
    with httpx.Client(base_url=server.url, headers=server.http.headers, timeout=120) as client:
        yield client
