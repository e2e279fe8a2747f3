import random

import pytest
from playwright.sync_api import expect

from sweepd.records import TrialRecord
from sweepd.results.failures import suspect
from sweepd.results.importance import importance
from sweepd_spaces import Objective
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.web.browser import draw_all, drawn, new_page, sign_in
from tests.web.forms import named, parameter, submit


def searched(breaks, seed=0):
    """Sixty trials whose score follows x."""
    rng, trials = random.Random(seed), []
    for number in range(60):
        params = {name: rng.random() for name in "xyz"}
        ending = {"state": "completed", "metrics": {"value": params["x"]}}
        ending = {"state": "failed"} if breaks(params, rng) else ending
        trials.append(TrialRecord(number, "probe", params, 0, **ending))
    return trials


@pytest.mark.parametrize(("relation", "edge"), [("≥", 0.85), ("≤", 0.15)])
def test_failures_are_traced_to_their_parameter(relation, edge):
    trials = searched(lambda params, _: (params["z"] > edge) == (relation == "≥"))
    found = suspect(trials, "xyz")
    assert (found.name, found.relation) == ("z", relation)
    assert found.value == pytest.approx(edge, abs=0.06)
    assert found.broken == found.trials == sum(trial.state == "failed" for trial in trials)
    positions = {name: [trial.params[name] for trial in trials] for name in "xyz"}
    shares, _ = importance(trials, Objective(metric="value"), positions)
    assert shares["z"] > 0.2 > 4 * shares["y"]


def test_failures_that_come_by_chance_blame_nothing():
    runs = [searched(lambda _, rng: rng.random() < 0.2, seed) for seed in range(40)]
    assert sum(suspect(trials, "xyz") is not None for trials in runs) <= 2
    assert suspect(searched(lambda *_: False), "xyz") is None


def test_a_sweep_on_postgresql_shows_its_failed_and_diverged_trials(browser, tmp_path):
    with (
        Postgres() as postgres,
        Server(tmp_path / "home", SWEEPD_DATABASE_URL=postgres.new_database()) as server,
    ):
        page = new_page(browser, server)
        sign_in(page, server)
        page.goto("/new?trainer=probe")
        named(page, "tags").fill("pg")
        page.get_by_text("Splits, sampler").click()
        named(page, "search.sampler").select_option("grid")
        named(page, "budget.failures").fill("20")
        parameter(page, "x", "choices", choices="0, 0.2, 0.4, 0.6, 0.8")
        parameter(page, "script", "choices", choices="[1], [NaN]")
        parameter(page, "fault", "choices", choices="none, raise")
        key = submit(page)
        expect(page.locator("#status .badge")).to_have_text("completed")
        draw_all(page)
        for name in ("history", "parallel"):
            expect(drawn(page, name).locator(".legend")).to_contain_text("failed or diverged")
        expect(drawn(page, "slices")).to_contain_text("Crosses failed or diverged.")

        table = page.locator("#trials")
        for column in ("x", "script", "State"):
            table.get_by_role("link", name=column, exact=True).click()
            expect(table.locator("[aria-sort=ascending]")).to_have_text(column)
        for state, count in [("failed", 10), ("diverged", 5)]:
            table.get_by_role("link", name=f"{state} {count}").click()
            reasons = [trial["reason"] for trial in server.trials(key, state=state)]
            expect(table.locator(".why")).to_have_text(reasons)
        table.get_by_role("link", name="log").first.click()
        expect(page.locator("#trial .notice.bad")).to_have_text(reasons[0])
        page.goto("/?tag=pg&name=PROBE")
        expect(page.locator("tbody code")).to_have_text([key])
        page.context.close()
