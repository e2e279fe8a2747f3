"""Tuning a user's own script from the form."""

import pytest
from playwright.sync_api import expect

from sweepd import Client
from tests.support.server import Server
from tests.web.forms import choose, named, parameter, submit

SOURCE = """
import argparse, json, os
parser = argparse.ArgumentParser()
parser.add_argument("--rate", type=float, required=True, help="The <b>step</b>.")
parser.add_argument("--shape", choices=["flat", "steep"], default="flat")
parser.add_argument("--nesterov", action="store_true")
given = parser.parse_args()
loss = abs(given.rate - 0.5) + (given.shape == "flat") + (not given.nesterov)
print(json.dumps({"loss": loss, "data": int("SWEEPD_DATA" in os.environ)}))
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("script-form")
    (folder / "fit.py").write_text(SOURCE)
    with Server(folder / "home", SWEEPD_ALLOW_CODE="true") as server:
        with Client(home=server.home) as client:
            client.add_script("fit", folder / "fit.py")
        yield server


def test_a_scripts_flags_become_fields_and_its_printed_key_the_objective(page, server):
    page.refusals.add(422)
    page.goto("/new")
    choose(page, "trainer", "fit")
    expect(page.locator("#parameter-rate")).to_contain_text("The <b>step</b>.")
    expect(page.locator("[data-field='objectives.0'] .problem")).to_contain_text("Name the metric")
    named(page, "objectives.0.metric").fill("loss")
    expect(page.locator("#parameter-rate .problem")).to_contain_text("fit needs it")
    named(page, "data.dataset").select_option("two-gaussians")
    parameter(page, "rate", "choices")
    expect(page.locator("#parameter-rate .problem")).to_contain_text("give at least one")
    parameter(page, "rate", "choices", choices="0.25, 0.5")
    parameter(page, "shape", "choices")
    expect(page.get_by_label("shape: choices")).to_have_value("flat, steep")
    expect(page.locator("#parameter-nesterov")).to_contain_text("left to the script")
    parameter(page, "nesterov", "value")
    page.get_by_label("nesterov: value").select_option("true")
    key = submit(page)
    assert server.wait(key)["state"] == "completed"
    best = server.best(key)
    assert best["params"] == {"rate": 0.5, "shape": "steep", "nesterov": True}
    assert (best["score"], best["metrics"]["data"]) == (0, 1)
    expect(page.locator("#status")).to_contain_text("completed")
    expect(page.locator("#score")).to_have_text("0")
