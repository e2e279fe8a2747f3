"""Rows that carry the data set's domain column are answered for their own task."""

import io

import numpy as np
import pandas as pd
import pytest

from sweepd.errors import Invalid
from sweepd_trainers import Model

SHIFTS = {"North": -1.5, "South": 1.5, "007": 0}
_rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"site": [*SHIFTS] * 100, "u": _rng.normal(size=300).round(3)})
TABLE["label"] = np.where(TABLE.u + _rng.normal(0, 0.3, 300) > TABLE.site.map(SHIFTS), "a", "b")
NEW = TABLE[["site", "u"]]


def trained(server, client, **data):
    TABLE.to_csv("sites.csv", index=False)
    client.add_dataset("three-sites", "sites.csv", domain_column="site")
    data = {"dataset": "three-sites"} | data
    key = server.run(trainer="logistic", data=data, budget={"trials": 1}, baselines=False)
    return key, Model.load(client.download_model(key, "m.zip"))


def test_every_route_gives_the_answers_that_were_tested(server, client, sweepd):
    key, model = trained(server, client)
    tested = sorted(client.predictions(key, True), key=lambda each: each.row)
    rows, expected = NEW.iloc[[t.row for t in tested]], [t.probabilities["a"] for t in tested]
    rows.to_csv("new.csv", index=False)
    assert np.abs(model.predict_proba(rows[["u"]])[:, 0] - expected).max() > 0.2
    assert model.predict(rows) == [each.prediction for each in tested]
    for given in (rows, None), (rows.to_dict("records"), None), (rows[["u"]].values, rows.site):
        assert model.predict_proba(*given)[:, 0] == pytest.approx(expected, abs=1e-5)
    np.savez("new.npz", X=rows[["u"]].values, site=rows.site.to_numpy(str))
    for given in ("new.csv", "new.npz", rows, rows.to_dict("records")):
        found = client.predict(key, given, probabilities=True)
        assert [p[0] for p in found.probabilities] == pytest.approx(expected, abs=1e-5)
        assert found.tasks == list(rows.site)
    for name in (key, "m.zip"):
        printed = sweepd.ok("predict", name, "new.csv", "--probabilities")
        found = pd.read_csv(io.StringIO(printed))
        assert list(found["p:a"]) == pytest.approx(expected, abs=1e-5)
        assert list(found.task) == list(rows.site)
    many = NEW.sample(9000, replace=True, random_state=0)
    assert client.predict(key, many).predictions == model.predict(many)


def test_odd_blank_and_unknown_domains_and_a_given_task(server, client, sweepd):
    key, model = trained(server, client)
    rows = pd.DataFrame({"Site ": [" north", "7", None, "East"], "u": 0.1})
    rows.to_csv("new.csv", index=False)
    tasks = ["North", "007", None, None]
    expected = np.vstack([model.predict_proba([[0.1]], task) for task in tasks])
    assert model.predict_proba(rows) == pytest.approx(expected)
    assert model.scores(rows).shape == (4, 2) and len(model.embed(rows)) == 4
    for name in (key, "m.zip"):
        assert sweepd.json("predict", name, "new.csv")["tasks"] == tasks
        assert "model learned: 2" in sweepd("predict", name, "new.csv").err
        given = sweepd.json("predict", name, "new.csv", "--task", "South")
        assert (given["tasks"], given["predictions"]) == (["South"] * 4, ["b"] * 4)
        assert sweepd.json("predict", name, "new.csv", "--ignore", "site")["tasks"] is None
    with pytest.raises(ValueError, match="4 rows but 1 tasks"):
        model.predict(rows, ["North"])
    first_release = Model(model.card.model_copy(update={"format": 1}), model.weights)
    assert first_release.tasks_of(rows, None, tasks) is None


def test_a_row_is_answered_by_the_pairs_whose_target_is_its_domain(server, client):
    key, model = trained(server, client, pairs="all")
    rows = NEW[:9]
    expected = [
        np.mean([model.predict_proba([[u]], f"{s}->{site}")[0] for s in SHIFTS if s != site], 0)
        for site, u in rows.values
    ]
    found = client.predict(key, rows, probabilities=True)
    assert found.probabilities == pytest.approx(np.array(expected), abs=1e-5)
    assert found.predictions == model.classes_[np.argmax(expected, axis=1)].tolist()
    with pytest.raises(Invalid, match=r"row 1 .* has the domain 'East'"):
        client.predict(key, rows[:2].assign(site=["North", "East"]))
