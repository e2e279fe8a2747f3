import json

from playwright.sync_api import expect

from tests.web.browser import sign_in
from tests.web.forms import choose, lose_one_reply, named, parameter, submit

TYPED = "trainer: probe\nbudget: {trials: 1}\nname: typed  # and a comment"


def test_numbers_reach_the_api_as_they_were_typed(page, server):
    page.goto("/new?trainer=mtuda-rls&dataset=two-gaussians")
    page.refusals.add(422)
    for typed, sent in [("1.0", 1.0), ("1", 1), (".5", 0.5), ("1e0", 1.0), ("0x10", "0x10")]:
        named(page, "data.train_size").fill(typed)
        size = json.loads(page.locator("#text").input_value())["data"]["train_size"]
        assert (size, type(size)) == (sent, type(sent))
    named(page, "data.train_size").fill("1.0")
    rows = server.get("/datasets/two-gaussians")["domains"][0]["rows"]
    expect(page.locator("#preview")).to_contain_text(f"{rows} to train")
    page.goto("/new?trainer=pooled&dataset=mini-digits")
    named(page, "data.train_size").fill("1")
    expect(page.locator("#preview")).to_contain_text("trains on one row")


def test_entries_outlive_another_trainer_another_data_set_and_a_reload(page):
    page.refusals.add(422)
    page.goto("/new?trainer=mtuda-rls&dataset=two-gaussians")
    named(page, "data.train_size").fill("0.5")
    named(page, "data.seed").evaluate("input => input.closest('details').open = true")
    named(page, "data.seed").fill("7")
    named(page, "data.pairs").select_option("all")
    parameter(page, "gamma_a", "range", low="0.01", high="0.25")
    expect(page.locator("#preview")).to_contain_text("target->source")
    before = page.locator("#text").input_value()
    choose(page, "trainer", "probe")
    assert "gamma_a" not in page.locator("#text").input_value()
    choose(page, "trainer", "mtuda-rls")
    choose(page, "data.dataset", "mini-digits")
    expect(named(page, "data.train_size")).to_have_value("0.5")
    choose(page, "data.dataset", "two-gaussians")
    expect(page.locator("#text")).to_have_value(before)
    page.goto("/new")
    expect(page.locator("#text")).to_have_value(before)
    expect(page.get_by_label("gamma_a: low")).to_be_visible()
    page.get_by_role("button", name="Start again").click()
    expect(named(page, "data.train_size")).to_have_value("")


def test_text_starts_from_the_latest_entries_even_wrong_ones(page):
    page.refusals.add(422)
    page.goto("/new?trainer=probe")
    parameter(page, "y", "range", low="0", high="2")
    named(page, "budget.trials").fill("many")
    parameter(page, "n", "value", value="lots")
    page.get_by_label("Edit it as text").check()
    spec = json.loads(page.locator("#text").input_value())
    assert (spec["budget"], spec["params"]) == ({"trials": "many"}, {"n": "lots"})
    assert spec["space"] == {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 2}}


def test_text_outlives_the_box_signing_in_again_and_going_back(page, server):
    page.refusals.add(401)
    page.goto("/new?trainer=probe")
    box, text = page.get_by_label("Edit it as text"), page.locator("#text")
    box.check()
    text.fill(TYPED)
    box.uncheck()
    named(page, "name").fill("from the form")
    box.check()
    expect(text).to_have_value(TYPED)
    expect(page.locator("#behind")).to_be_visible()

    with page.expect_response(lambda reply: reply.request.post_data == f"{TYPED}\n"):
        text.fill(f"{TYPED}\n")
    page.context.clear_cookies()
    page.get_by_role("button", name="Submit experiment").click()
    page.wait_for_url("**/sign-in?*")
    sign_in(page, server)
    page.goto("/new")
    expect(text).to_have_value(f"{TYPED}\n")
    assert server.experiment(submit(page))["name"] == "typed"
    page.go_back()
    expect(text).to_have_value(f"{TYPED}\n")
    page.goto("/new")
    expect(box).not_to_be_checked()


def test_pressing_submit_again_after_a_lost_reply_makes_one_experiment(page, server):
    page.goto("/new?trainer=probe")
    named(page, "name").fill("pressed twice")
    named(page, "budget.trials").fill("1")
    lose_one_reply(page, "**/api/v1/experiments")
    page.get_by_role("button", name="Submit experiment").click()
    expect(page.locator("[data-problems]")).to_contain_text("cannot be reached")
    page.reload()
    key = submit(page)
    listed = server.get("/experiments")["items"]
    assert [each["id"] for each in listed if each["name"] == "pressed twice"] == [key]
