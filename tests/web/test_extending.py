from playwright.sync_api import expect

from tests.web.forms import lose_one_reply


def dialog_of(page, key):
    page.refusals.add(422)
    page.goto(f"/experiments/{key}")
    page.get_by_role("button", name="Extend").click()
    return page.locator("dialog"), page.get_by_role("button", name="Add to the budget")


def test_a_refusal_is_said_once_and_in_plain_words(page, server):
    dialog, add = dialog_of(page, server.run(space={"x": {"choices": [0, 1]}}))
    said = dialog.locator(".problem, [data-problems]:visible")
    add.click()
    expect(said).to_have_text(["Say how much to add."])
    page.get_by_label("More trials").fill("5")
    add.click()
    expect(said).to_contain_text(["tried already"])
    expect(said).to_have_count(1)


def test_a_budget_of_time_takes_seconds_and_only_once_after_a_lost_reply(page, server):
    key = server.submit(params={"sleep": 1}, budget={"seconds": 1000})
    server.post(f"/experiments/{key}/pause")
    dialog, add = dialog_of(page, key)
    page.get_by_label("More trials").fill("5")
    add.click()
    expect(dialog.locator(".problem")).to_contain_text("add seconds alone")
    page.get_by_label("More trials").clear()
    page.get_by_label("More seconds").fill("500")
    lose_one_reply(page, "**/extend")
    add.click()
    expect(dialog).to_contain_text("cannot be reached")
    add.click()
    expect(dialog).to_be_hidden()
    assert server.post(f"/experiments/{key}/cancel")["budget"]["seconds"] == 1500
