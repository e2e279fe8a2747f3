import csv
import json
import zipfile

import numpy as np
from playwright.sync_api import expect

from tests.web.browser import draw_all, drawn, overlapping
from tests.web.forms import choose, download, named, parameter, submit

NAME = '=1+1 <img src=x onerror="window.hacked=1">'
DOMAINS = ["=A1 <b>lab", '<i>Zürich "Nord": a & b']
CLASSES = ["<a href='/x'>one</a>", "=SUM(1)"]


def test_the_form_submits_an_experiment_whose_model_then_downloads(page, server):
    page.get_by_role("link", name="New experiment").click()
    expect(named(page, "trainer")).to_have_value("auto")
    choose(page, "data.dataset", "two-gaussians")
    choose(page, "trainer", "mtuda-rls")
    expect(page.locator("[name='data.target']")).to_have_value("target")
    page.locator("[name='budget.trials']").fill("6")
    expect(page.locator("[data-parameter=gamma_a] [data-mode=auto]")).to_contain_text("searched")
    parameter(page, "rounds", "value", value="3")
    parameter(page, "gamma_a", "range", low="1e-2", high="0.25")
    parameter(page, "neighbors", "choices", choices="4, 7")
    expect(page.locator("#preview")).to_contain_text("6 trials")
    key = submit(page)

    expect(page.locator("#status .badge")).to_have_text("completed")
    experiment, best = server.experiment(key), server.best(key)
    assert experiment["spec"]["params"] == {"rounds": 3}
    assert experiment["space"]["gamma_a"] == {"low": 0.01, "high": 0.25, "log": True}
    assert experiment["space"]["neighbors"] == {"choices": [4, 7]}
    assert "gamma_d" in experiment["space"]
    expect(page.locator("#best-trial")).to_have_text(str(best["trial"]))
    expect(page.locator(".verdict")).to_have_text(best["verdict"])
    expect(page.locator("#test-score")).to_have_text(f"{best['test']['accuracy']:.1%}")
    with zipfile.ZipFile(download(page, "Download model")) as model:
        assert set(model.namelist()) == {"model.json", "weights.safetensors"}
    assert json.loads(download(page, "Best spec").read_text())["params"] == best["params"]


def test_problems_show_at_their_fields_until_mended(page, server):
    page.refusals.add(422)
    page.goto("/new")
    choose(page, "trainer", "probe")
    expect(page.get_by_label("Data set")).to_have_count(0)
    parameter(page, "x", "range", low="2", high="1")
    page.locator("[name='budget.trials']").fill("many")
    expect(page.locator("[data-field='budget.trials'] .problem")).to_contain_text("integer")
    expect(page.locator("[data-parameter=x] .problem")).to_contain_text("low is above high")
    page.get_by_label("x: high", exact=True).fill("3")
    page.locator("[name='budget.trials']").fill("2")
    expect(page.locator(".problem")).to_have_count(0)

    page.get_by_label("Edit it as text").check()
    page.locator("#text").fill("trainer: probe\nbudget: {trials: 1}\nname: typed")
    assert server.experiment(submit(page))["name"] == "typed"


def test_names_that_hold_html_or_formulas_stay_text(page, server, tmp_path):
    rng = np.random.default_rng(0)
    page.goto("/datasets")
    page.get_by_label("Name", exact=True).fill("web-marked-up")
    for i, domain in enumerate(DOMAINS):
        with (tmp_path / f"{i}.csv").open("w", newline="") as file:
            rows = [[*rng.normal(3 * (n % 2), 1, 2), CLASSES[n % 2]] for n in range(40)]
            csv.writer(file).writerows([["a", "b", "label"], *rows])
        page.get_by_label("File", exact=True).nth(i).set_input_files(tmp_path / f"{i}.csv")
        page.get_by_label("Domain", exact=True).nth(i).fill(domain)
    page.get_by_role("button", name="Upload").click()
    stored = page.locator("#dataset-web-marked-up")
    for text in DOMAINS + CLASSES:
        expect(stored).to_contain_text(text)

    stored.get_by_role("link", name="New experiment").click()
    choose(page, "trainer", "mtuda-rls")
    expect(page.locator("#preview")).to_contain_text(DOMAINS[1])
    page.locator("[name=name]").fill(NAME)
    page.locator("[name='data.pairs']").select_option("all")
    page.locator("[name='budget.trials']").fill("3")
    key = submit(page)
    expect(page.locator("#status .badge")).to_have_text("completed")
    expect(page.locator("h1")).to_have_text(NAME)
    draw_all(page)
    experiment = server.experiment(key)
    axes = drawn(page, "parallel").locator(".xtick:visible").all_text_contents()
    assert axes == [*experiment["space"], "label-free score"]
    assert not overlapping(page, "#parallel .xtick")
    assert not overlapping(page, "#history :is(.modebar, .nsewdrag, .note)")
    assert drawn(page, "tasks").locator(".ytick").all_text_contents() == experiment["tasks"]
    assert drawn(page, "embedding").locator(".legendtext").all_text_contents() == CLASSES

    for link, column, text in [
        ("Predictions (CSV)", "prediction", CLASSES[1]),
        ("Trials (CSV)", "experiment", NAME),
    ]:
        with download(page, link).open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert f"'{text}" in {row[column] for row in rows}
        assert not any(cell.startswith("=") for row in rows for cell in [*row, *row.values()])

    twin = server.run(**experiment["spec"])
    page.goto("/")
    for each in (key, twin):
        expect(page.locator(f"#row-{each} a")).to_have_text(NAME)
        page.locator(f"#tick-{each}").check()
    page.get_by_role("button", name="Compare ticked").click()
    page.locator("[data-chart]").scroll_into_view_if_needed()
    expect(page.locator(".legendtext")).to_contain_text([NAME[:30]] * 2)
    assert page.locator("main img").count() == 0
