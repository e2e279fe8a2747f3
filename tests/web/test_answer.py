import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from sweepd.results import formatting
from sweepd_spaces.metrics import METRICS
from tests.web.browser import drawn
from tests.web.forms import choose, download, named, parameter, submit

SITES = ["north", "south", "west"]


@pytest.fixture(scope="module")
def clinics(server, tmp_path_factory):
    rng, lines = np.random.default_rng(0), ["id,site,dose,ward,label"]
    for n in range(240):
        ill = rng.random() < 0.3
        dose = "" if n % 17 == 0 else f"{rng.normal(2 * ill):.2f}"
        lines.append(f"p{n},{SITES[n % 3]},{dose},{'AB'[n % 2]},{'ill' if ill else 'well'}")
    (path := tmp_path_factory.mktemp("clinics") / "t.csv").write_text("\n".join(lines))
    return server.upload("web-clinics", {"file": path}, domain_column="site")["name"]


def test_auto_shows_each_trainer_every_metric_and_the_baselines(page, server, clinics):
    page.goto(f"/new?dataset={clinics}")
    named(page, "objectives.0.metric").select_option("auc")
    named(page, "budget.trials").fill("6")
    for trainer in ("logistic", "boosting"):
        page.get_by_role("checkbox", name=trainer, exact=True).check()
    expect(page.locator("#preview")).to_contain_text("maximize validation AUC")
    key = submit(page)
    expect(page.locator("#status .badge")).to_have_text("completed")
    best = server.best(key)
    test = best["test"]
    expect(page.locator("#test-score")).to_have_text(f"{test['auc']:.3f}")
    expect(page.locator("#by-trainer tbody th")).to_have_text(
        [b["trainer"] for b in best["by_trainer"]]
    )
    scores = page.locator("#test-metrics")
    intervals = [formatting.interval(METRICS[name], test["intervals"][name]) for name in METRICS]
    expect(scores.locator("small")).to_have_text(intervals)
    expect(scores.locator("tbody th")).to_contain_text(["Logistic regression", "Always the"])
    expect(page.locator("#per-class tbody th")).to_have_text(["ill", "well"])
    counts = [str(n) for row in test["confusion"]["counts"] for n in row]
    expect(page.locator("#confusion td")).to_have_text(counts)
    with download(page, "With probabilities (CSV)").open(newline="") as file:
        assert {"id", "p:ill", "p:well"} <= set(next(csv.reader(file)))

    loser = best["by_trainer"][1]["trainer"]
    expect(drawn(page, "trainers").locator(".ytick")).to_have_text([best["trainer"], loser])
    page.locator("#focus").get_by_role("link", name=loser).click()
    page.locator("#slices").scroll_into_view_if_needed()
    expect(page.locator("#slices .note")).to_contain_text(f"{loser}: The score against")
    own = sum(trial["trainer"] == loser for trial in server.trials(key))
    expect(page.locator("[data-trial]")).to_have_count(own)


def test_the_form_takes_several_sources_and_warns_of_defaults_out_of_range(page, clinics):
    page.goto(f"/new?dataset={clinics}")
    page.get_by_label("Problem").select_option("adaptation")
    named(page, "data.target").select_option("north")
    expect(page.locator("#preview")).to_contain_text("the source is south, west")
    page.get_by_role("checkbox", name="south").uncheck()
    expect(page.locator("#preview")).to_contain_text("80 to train")
    choose(page, "trainer", "mtuda-rls")
    parameter(page, "neighbors", "range", low="10", high="12")
    expect(page.locator("#preview")).to_contain_text("(neighbors 5) lie outside your range")


def test_labels_are_given_by_key_kept_sent_and_corrected(page, server, clinics):
    data = {"dataset": clinics, "target": "west"}
    key = server.run(trainer="logistic", data=data, budget={"trials": 3}, baselines=False)
    page.goto(f"/experiments/{key}")
    page.get_by_role("link", name="Label 20 target rows").click()
    asked = server.get(f"/experiments/{key}/questions", details=True)["items"]
    cards, rows = page.locator("#questions .question"), [item["row"] for item in asked]
    expect(cards).to_have_count(20)
    expect(cards.first).to_contain_text(f"ward{asked[0]['details']['values']['ward']}")
    for pressed in ("1", "1", "ArrowUp", "2", "?", "1"):
        page.keyboard.press(pressed)
    page.reload()
    expect(page.locator("#tally")).to_contain_text("3 labels not sent")

    def send(expected):
        page.get_by_role("button", name="Send and choose again").click()
        expect(page.locator("#choice h2")).to_contain_text(f"your {len(expected)} labels")
        expect(page.locator("#given summary")).to_contain_text(f"{len(expected)} labels given")
        server.wait(key)
        given = server.get(f"/experiments/{key}/labels")["items"]
        assert {item["row"]: item["label"] for item in given} == expected

    send({rows[0]: "ill", rows[1]: "well", rows[3]: "ill"})
    estimate = server.best(key)["estimate"]
    expect(page.locator("#estimate")).to_have_text(f"{estimate['accuracy']:.1%}")
    expect(page.locator("#choice")).to_contain_text(f"{estimate['low']:.1%} to")
    page.locator("#given summary").click()
    for row, label in [(rows[0], "well"), (rows[3], "ill")]:
        card = page.locator("#given .question", has_text=f"row {row} ")
        card.get_by_role("button", name=label).click()
    send({rows[0]: "well", rows[1]: "well"})


def test_one_of_many_classes_is_typed(page, server, tmp_path):
    lines = [f"{n % 12 + n / 999},{n % 5},kind {chr(97 + n % 12)}x" for n in range(60)]
    (path := tmp_path / "t.csv").write_text("\n".join(["a,b,label", *lines]))
    server.upload("web-many", {"source": path, "target": path})
    key = server.run(trainer="commonest", data={"dataset": "web-many"}, baselines=False)
    page.goto(f"/experiments/{key}/labels")
    page.get_by_label("Class").first.focus()
    page.keyboard.type("KIND c\nnonsense")
    page.get_by_role("button", name="Send and choose again").click()
    expect(page.locator("#labels [data-problems]")).to_contain_text("“nonsense”")
    page.get_by_label("Class").nth(1).fill("kind dx")
    page.get_by_role("button", name="Send and choose again").click()
    expect(page.locator("#given summary")).to_contain_text("2 labels given")
    given = server.get(f"/experiments/{key}/labels")["items"]
    assert {item["label"] for item in given} == {"kind cx", "kind dx"}


def test_the_api_docs_run_their_examples_on_own_data_and_show_no_secret(page, server, clinics):
    server.run(trainer="commonest", data={"dataset": clinics}, baselines=False)
    page.goto("/docs")
    secrets = [server.token, *page.evaluate("Object.values(localStorage)")]
    for method, path, statuses in [
        ("get", "/experiments/{id}/best", [200]),
        ("post", "/experiments/dry-run", [200]),
        ("post", "/experiments/{id}/predict", [200]),
        ("post", "/tokens", [201, 201]),
    ]:
        block = page.locator(f".opblock-{method}", has=page.locator(f"[data-path='/api/v1{path}']"))
        block.locator("[data-path]").click()
        for status in statuses:
            with page.expect_response(f"**/{path.rpartition('/')[2]}*") as response:
                block.get_by_role("button", name="Execute").click()
            assert response.value.status == status
        line = block.locator("pre.curl").inner_text()
        assert '-H "Authorization: Bearer $SWEEPD_TOKEN"' in line
        assert not any(secret in line for secret in secrets)
