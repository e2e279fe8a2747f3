"""Giving labels in the browser, by keys and by a sheet, and what then ranks."""

import os

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from sweepd import Client
from tests.cli.test_labels import QUICK, TARGET, visits
from tests.web.forms import download


@pytest.fixture(scope="module")
def dataset(server):
    with Client(home=server.home) as client:
        parts = {"source": visits(0), "target": TARGET.drop(columns="label")}
        return client.add_dataset("web-visits", parts, id="id", keep=["row"]).name


@pytest.fixture
def key(page, server, dataset):
    key = server.run(data={"dataset": dataset}, **QUICK)
    page.goto(f"/experiments/{key}/labels")
    expect(page.locator("#questions .question")).to_have_count(20)
    return key


def send(page, path):
    page.get_by_label("The filled-in sheet").set_input_files(path)
    page.get_by_role("button", name="Send the sheet").click()


def stored(server, key):
    return {one["row"]: one["label"] for one in server.get(f"/experiments/{key}/labels")["items"]}


def test_a_workbook_is_filled_in_and_sent_and_then_ranks_apart(
    page, server, dataset, key, tmp_path
):
    (path := tmp_path / "rows.xlsx").write_bytes(download(page, "xlsx").read_bytes())
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.rows
    row, label = ([cell.value for cell in header].index(name) for name in ("row", "label"))
    for cells in rows[:8]:
        cells[label].value = TARGET.label[cells[row].value]
    book.save(path)
    send(page, path)
    expect(page.locator("#choice")).to_contain_text("Chosen with your 8 labels")
    assert stored(server, key) == {cells[row].value: cells[label].value for cells in rows[:8]}
    expect(page.locator("#given .question")).to_have_count(8)
    estimate = page.locator("#estimate").inner_text()
    plain = server.run(data={"dataset": dataset}, **QUICK)
    page.goto(f"/compare?id={key}&id={plain}")
    expect(page.locator(".group h2")).to_contain_text(["estimated accuracy", "label-free"])
    expect(page.locator(f"#row-{key}")).to_contain_text(estimate)


def test_a_sheet_with_a_mistake_is_refused_whole_and_can_be_mended(page, server, key, tmp_path):
    page.refusals.add(422)
    problems, path = page.locator("#sheet [data-problems]"), tmp_path / "rows.csv"
    sheet = pd.read_csv(download(page, "CSV"), dtype={"label": object})
    sheet.to_csv(path, index=False)
    send(page, path)
    expect(problems).to_contain_text("is empty; fill it in")
    sheet.loc[:1, "label"] = ["négatif", "maybe"]
    sheet.to_csv(path, index=False)
    send(page, path)
    expect(problems).to_contain_text("line 3, label: there is no such class")
    assert stored(server, key) == {}
    sheet.loc[1, "label"] = "+ve"
    sheet.to_csv(path, index=False, sep=";", encoding="utf-8-sig")
    os.utime(path, (1e9, 1e9))
    page.get_by_role("button", name="Send the sheet").click()
    expect(problems).to_contain_text("Choose it again")
    send(page, path)
    expect(page.locator("#choice")).to_contain_text("Chosen with your 2 labels")
    assert stored(server, key) == dict(zip(sheet.row[:2], sheet.label[:2], strict=True))
