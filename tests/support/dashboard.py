"""The way from a trial's page to Ray's dashboard, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.server import until
from tests.web.browser import CHROMIUM, chromium, new_page


def follow_a_running_trial_to_its_log(server, **spec):
    """As a read-only token, on a worker that has run another experiment's trial before."""
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    server.run(name="earlier", budget={"trials": 4}, **spec)
    key = server.submit(name="followed", params={"sleep": 600}, budget={"trials": 1}, **spec)
    try:
        (trial,) = until(lambda: [t for t in server.trials(key) if t["worker"].get("log")])
        with chromium() as browser:
            page = new_page(browser, server)
            page.goto(f"/experiments/{key}/trials/0")
            page.get_by_label("Token").fill(server.post("/tokens", {"access": "read"})["token"])
            page.get_by_role("button", name="Sign in").click()
            expect(page.locator("#worker")).to_contain_text(trial["worker"]["node"])
            with page.expect_popup() as log:
                page.get_by_role("link", name="Live log").click()
            expect(log.value.get_by_text(f"followed ({key}) trial 0")).to_be_visible()
            assert "earlier" not in log.value.inner_text("body")
            with page.expect_popup() as worker:
                page.get_by_role("link", name="Worker").click()
            expect(worker.value.get_by_text("sweepd worker").first).to_be_visible()
    finally:
        server.post(f"/experiments/{key}/cancel")
        until(lambda: not server.experiment(key)["progress"]["trials"].get("running"))
