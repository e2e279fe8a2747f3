"""From a raw table to predictions, over HTTP."""

import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sweepd import Client
from sweepd_trainers import Model


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"P{i}" for i in range(180)],
            "site": np.repeat(["north", "south", "east"], 60),
            "age": np.where(rng.random(180) < 0.2, np.nan, rng.integers(20, 80, 180)),
            "pain": rng.choice(["dull", "sharp", None], 180),
            "dose": np.r_[rng.random(120), [np.nan] * 60],
        }
    )
    return frame.assign(ill=(frame.pain == "sharp").astype(object))


def test_a_raw_table_trains_and_predicts_by_every_route(server, table, tmp_path):
    truth, file = list(table.ill[120:]), tmp_path / "t.csv"
    table.loc[120:, "ill"] = None
    table.to_csv(file, index=False)
    client = Client(server.url, server.token)
    client.add_dataset("raw", file, label="ill", domain_column="site")
    data = {"dataset": "raw", "target": "east"}
    key = server.run(trainer="logistic", data=data, budget={"trials": 1})
    stored = client.predictions(key)
    assert [(p.row, p.id) for p in stored] == [(i, f"P{i}") for i in range(120, 180)]
    assert all(p.prediction is ill for p, ill in zip(stored, truth, strict=True))

    new = table[120:].drop(columns=["ill", "dose"])
    new.to_csv(file, index=False, sep=";", decimal=",")
    for rows in (file, new, new.astype(object).where(new.notna(), None).to_dict("records")):
        found = client.predict(key, rows)
        assert (found.predictions, found.ids) == (truth, list(new.id))
    model = client.download_model(key, tmp_path / "model.zip")
    assert Model.load(model).predict(new) == truth
    command = [sys.executable, "-m", "sweepd", "predict", model, file]
    printed = list(csv.DictReader(io.StringIO(subprocess.check_output(command, text=True))))
    assert [(r["id"], r["prediction"] == "True") for r in printed] == [
        *zip(new.id, truth, strict=True)
    ]


def test_an_upload_keeps_its_names_and_drops_no_field(server, table):
    files = {'Zürich "Nord" 9:30:': ('a "b".csv', table.to_csv(index=False))}

    def post(**fields):
        return server.http.post("/datasets", data={"name": "quoted"} | fields, files=files)

    for fields, fault in [
        ({}, "label"),
        ({"label": ["ill", "pain"]}, "label"),
        ({"label": "ill", "name": ["a", "b"]}, "name"),
        ({"label": "ill", "name": "a b"}, "name"),
        ({"label": "ill", "sheet": "one"}, "sheet"),
    ]:
        refusal = post(**fields)
        assert (refusal.status_code, refusal.json()["problems"][0]["field"]) == (422, fault)
    [domain] = post(label="ill").json()["domains"]
    assert (domain["name"], domain["splits"]["all"]["file"]) == ('Zürich "Nord" 9:30', 'a "b".csv')

    (server.home / "datasets/quoted/manifest.json").write_text("{")
    assert [d.name for d in Client(server.url, server.token).damaged_datasets()] == ["quoted"]
    assert server.http.get("/datasets/quoted").status_code == 409
    assert server.http.delete("/datasets/quoted").status_code == 204
    assert server.get("/datasets")["damaged"] == []
