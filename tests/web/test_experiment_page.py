import pytest
from playwright.sync_api import expect

from tests.web.browser import draw_all, drawn

SPACE = {"x": {"low": 0, "high": 1}, "n": {"low": 1, "high": 1000, "log": True}}
GAUSSIANS = {"dataset": "two-gaussians", "source": "source", "target": "target"}


@pytest.fixture(scope="module")
def mixed(server):
    """Trials that completed, were stopped, failed and confirmed others, under two objectives."""
    return server.run(
        trainer="noisy-probe",
        params={"epochs": 4},
        space=SPACE | {"fault": {"choices": ["none", "raise"]}, "y": {"low": 0, "high": 0.1}},
        objectives=[{"metric": "value"}, {"metric": "cost", "goal": "minimize"}],
        search={"sampler": "random", "parallel": 1},
        stopping={"reduction": 2},
        budget={"trials": 70, "failures": 70},
    )


def numbers(page):
    return [int(text) for text in page.locator("[data-trial] td:first-child").all_inner_texts()]


def traces(site, key, name):
    figure = site.get(f"/experiments/{key}/charts/{name}").json()["figures"][0]
    return {trace["name"]: trace for trace in figure["data"]}


def test_charts_keep_each_kind_of_trial_apart(server, site, mixed):
    trials, best = server.trials(mixed), server.best(mixed)
    search = [trial for trial in trials if trial["confirms"] is None]
    expected = {
        "completed": [t["number"] for t in search if t["state"] == "completed"],
        "stopped early": [t["number"] for t in search if t["state"] == "stopped"],
        "failed or diverged": [t["number"] for t in search if t["state"] == "failed"],
        "confirmation run": [t["number"] for t in trials if t["confirms"] is not None],
        f"best: trial {best['trial']}": [best["trial"]],
    }
    history = traces(site, mixed, "history")
    assert all(expected.values())
    assert {name: history[name]["customdata"] for name in expected} == expected
    scores = [trials[number]["metrics"]["value"] for number in expected["completed"]]
    records = sorted({max(scores[: i + 1]) for i in range(len(scores))})
    assert history["highest so far"]["y"][:-1] == records
    assert set(traces(site, mixed, "pareto")["on the front"]["customdata"]) == set(best["pareto"])


def test_importance_finds_the_parameter_that_matters_and_none_in_noise(server, site, mixed):
    chart = site.get(f"/experiments/{mixed}/charts/importance").json()["figures"][0]
    assert chart["layout"]["yaxis"]["ticktext"][:2] == ["fault", "x"]
    assert sum(chart["data"][0]["x"][:2]) > 0.9
    noise = server.run(
        space=SPACE,
        objectives=[{"metric": "chance", "goal": "maximize"}],
        search={"sampler": "random"},
        budget={"trials": 120},
    )
    chart = site.get(f"/experiments/{noise}/charts/importance").json()
    assert not chart["figures"]
    assert "chance" in chart["note"]


def test_every_chart_draws_and_fits_a_phone(page, mixed):
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(f"/experiments/{mixed}")
    draw_all(page)
    for name in ("history", "curves", "importance", "parallel", "slices", "pareto"):
        assert drawn(page, name).locator(".trace").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    tick = drawn(page, "history").locator(".xtick text").first
    page.emulate_media(color_scheme="dark")
    expect(tick).to_have_css("fill", "rgb(155, 166, 182)")


def test_the_table_sorts_all_trials_and_explains_failures(page, server, mixed):
    trials, best = server.trials(mixed), server.best(mixed)
    page.goto(f"/experiments/{mixed}")
    ranked = [trial["number"] for trial in server.trials(mixed, order="score")]
    assert numbers(page)[: len(ranked)] == ranked
    expect(page.locator(".winner")).to_have_attribute("data-trial", str(best["trial"]))
    expect(page.locator("#answer")).to_contain_text("95% interval")

    table = page.locator("#trials")
    table.get_by_role("link", name="n", exact=True).click()
    expect(table.locator("[aria-sort=ascending]")).to_have_text("n")
    first = numbers(page)
    table.get_by_role("link", name="Next").click()
    expect(table).to_contain_text("Page 2 of 2")
    by_n = sorted(trials, key=lambda trial: trial["params"]["n"])
    assert first + numbers(page) == [trial["number"] for trial in by_n]

    table.get_by_role("link", name="failed").click()
    failures = sum(trial["state"] == "failed" for trial in trials)
    expect(table.locator(".why")).to_contain_text(["the probe broke"] * failures)
    table.get_by_role("link", name="log").first.click()
    expect(page.locator("#log")).to_contain_text("Traceback")


def test_buttons_steer_a_running_experiment(page, server):
    key = server.submit(params={"sleep": 0.2}, search={"parallel": 1}, budget={"trials": 5000})
    page.goto("/")
    expect(page.locator(f"#row-{key}")).to_contain_text("left")
    page.locator(f"#row-{key} a").click()
    state = page.locator("#status .badge")
    expect(page.locator("#answer h2")).to_contain_text("Best so far")
    page.get_by_role("button", name="Pause").click()
    expect(state).to_have_text("paused")

    page.refusals.add(422)
    page.get_by_role("button", name="Extend").click()
    page.get_by_label("More trials").fill("-1")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .problem")).to_be_visible()
    page.get_by_label("More trials").fill("7")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("of 5,007 trials")

    page.get_by_role("button", name="Resume").click()
    expect(state).to_have_text("running")
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="Cancel").click()
    assert server.experiment(key)["state"] == "running"
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Cancel").click()
    expect(state).to_have_text("cancelled")
    page.get_by_role("button", name="Delete").click()
    page.wait_for_url(f"{server.url}/")
    assert server.http.get(f"/experiments/{key}").status_code == 404


def test_a_failed_experiment_shows_its_cause(server, site):
    key = server.wait(server.submit(params={"fault": "raise"}, space=SPACE))["id"]
    html = site.get(f"/experiments/{key}").text
    assert "No trial completed" in html
    assert "the probe broke" in html
    assert "Download model" not in html
    for name in ("history", "importance", "parallel", "slices"):
        assert site.get(f"/experiments/{key}/charts/{name}").json()["note"]


def test_only_scores_that_compare_are_ranked_and_an_oracle_is_named(page, server, site):
    low, high = (server.run(params={"x": x}, budget={"trials": 1}) for x in (0.1, 0.6))
    oracle = server.run(
        trainer="mtuda-rls", data=GAUSSIANS, selection="oracle", budget={"trials": 1}
    )
    page.goto(f"/compare?id={low}&id={oracle}&id={high}")
    expect(page.locator("#not-alike")).to_contain_text("2 groups")
    for key, rank in {high: "1", low: "2", oracle: "–"}.items():
        expect(page.locator(f"[data-experiment={key}] .rank")).to_have_text(rank)
    assert site.get("/compare/chart", params={"id": [low, oracle]}).status_code == 422
    warning = server.best(oracle)["warning"]
    expect(page.locator(".group .notice.oracle")).to_contain_text(warning)
    for path in (f"/experiments/{oracle}", f"/experiments/{oracle}/trials/0"):
        assert warning in site.get(path).text
    assert 'class="badge oracle"' in site.get("/?dataset=two-gaussians").text


def test_a_missing_experiment_gets_a_page_that_says_so(site):
    reply = site.get("/experiments/<b>", headers={"Accept": "text/html"})
    assert reply.status_code == 404
    assert "there is no experiment &#39;&lt;b&gt;&#39;" in reply.text
