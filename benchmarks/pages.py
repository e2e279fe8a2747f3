"""How long an experiment's page takes in headless Chromium, with 5,000 and 100,000 trials.

    python -m benchmarks.pages

The 5,000 trials are run; the 100,000 are 20 copies of them, written straight to the store.
"""

import statistics
from dataclasses import replace

from benchmarks.common import fresh_server, seconds
from sweepd.store import experiments, trials
from sweepd.store.database import Database
from tests.web.browser import chromium, draw_all, new_page, sign_in

TRIALS, COPIES, REPEATS = 5000, 20, 3
SPEC = {
    "space": {
        "x": {"low": 0, "high": 1},
        "y": {"low": 0, "high": 1},
        "n": {"low": 1, "high": 1000, "log": True},
    },
    "search": {"sampler": "random"},
    "budget": {"trials": TRIALS},
}


def multiply(server, key):
    database = Database(server.home / "sweepd.db")
    with database.write() as connection:
        run = trials.page(connection, key)
        for copy in range(1, COPIES):
            copies = [replace(t, number=t.number + copy * TRIALS, role="search") for t in run]
            trials.save(connection, key, copies, {})
        experiments.update(connection, key, counts={"completed": COPIES * TRIALS})
    database.close()


def visit(browser, server, key):
    """The seconds that each step takes, in a browser that has not yet fetched Plotly."""
    page = new_page(browser, server)
    sign_in(page, server)

    def load():
        page.goto(f"/experiments/{key}")
        page.wait_for_selector("#history[data-drawn]")

    def readable():
        return page.evaluate("performance.getEntriesByType('navigation')[0].domInteractive") / 1000

    def sort():
        page.locator("#trials").get_by_role("link", name="y", exact=True).click()
        page.wait_for_selector("[aria-sort=ascending]")

    taken = {"load: answer, table and history": seconds(load)}
    taken["of which, until answer and table"] = readable()
    taken["scroll through the other charts"] = seconds(lambda: draw_all(page))
    taken["sort by a parameter"] = seconds(sort)
    taken["load again, with Plotly cached"] = seconds(load)
    page.context.close()
    return taken


def report(browser, server, key, count):
    visits = [visit(browser, server, key) for _ in range(REPEATS)]
    print(f"{count:,} trials: median (and slowest) of {REPEATS} visits")
    for step in visits[0]:
        times = [taken[step] for taken in visits]
        print(f"  {step:34} {statistics.median(times):5.2f} s ({max(times):.2f})", flush=True)


def main():
    with fresh_server() as server:
        key = server.submit(**SPEC)
        assert server.wait(key, 1200)["progress"]["trials"] == {"completed": TRIALS}
        with chromium() as browser:
            report(browser, server, key, TRIALS)
            multiply(server, key)
            report(browser, server, key, COPIES * TRIALS)


if __name__ == "__main__":
    main()
