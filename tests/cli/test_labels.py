"""Labels over HTTP, from the client, from a file and at the terminal."""

import base64
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from sweepd import Client
from sweepd.client.batch import Batch
from sweepd.errors import Forbidden, Invalid
from sweepd.spec import Spec

QUICK = {"trainer": "logistic", "budget": {"trials": 2}, "baselines": False}


def visits(seed):
    rng = np.random.default_rng(seed)
    dose = rng.normal(size=40).round(2)
    return pd.DataFrame(
        {
            "id": [f"v{seed}-{i}" for i in range(40)],
            "dose": np.where(np.arange(40) % 9, dose, np.nan),
            "row": rng.choice(["=A1", "back"], 40),
            "seen": pd.date_range("2024-02-27", periods=40).strftime("%Y-%m-%d"),
            "label": np.where(dose > 0, "+ve", "négatif"),
        }
    )


TARGET = visits(1)


@pytest.fixture(scope="module")
def experiment(server):
    with Client(home=server.home) as client:
        parts = {"source": visits(0), "target": TARGET.drop(columns="label")}
        client.add_dataset("visits-to-label", parts, id="id", keep=["row"])
    return server.run(data={"dataset": "visits-to-label"}, **QUICK)


@pytest.fixture
def key(experiment, client):
    client.wait(client.clear_labels(experiment))
    return experiment


def stored(client, key):
    return {each.row: each.label for each in client.labels(key).items}


def test_questions_are_answered_over_http(server, client, key):
    items = server.get(f"/experiments/{key}/questions", count=20)["items"]
    assert len(items) == 20 and all(item.keys() == {"task", "row"} for item in items)
    labels = [item | {"label": TARGET.label[item["row"]]} for item in items]
    assert client.add_labels(key, labels).state == "queued"
    assert server.wait(key)["state"] == "completed"
    estimate = server.best(key)["estimate"]
    assert 0 <= estimate["low"] < estimate["accuracy"] < estimate["high"] <= 1
    served = client.predict(key, TARGET.drop(columns="label")).predictions
    assert served == [each.prediction for each in client.predictions(key)]


def test_rows_are_shown_as_they_were_uploaded(client, key):
    for question in client.questions(key, 40, details=True):
        row = TARGET.iloc[question.row]
        dose = None if pd.isna(row.dose) else row.dose
        assert question.details.values == {"dose": dose, "row": row.row, "seen": row.seen}
        assert question.details.id == row.id


@pytest.mark.parametrize("name", ["questions.csv", "questions.xlsx"])
def test_a_file_of_questions_is_filled_in_and_sent_back(sweepd, client, key, name):
    sweepd.ok("questions", key, "--count", 6, "-o", name)
    assert "is empty; fill it in" in sweepd("label", key, name).err
    sheet = (pd.read_csv if name.endswith("csv") else pd.read_excel)(name)
    assert list(sheet) == ["task", "row", "label", "id", "dose", "row.1", "seen"]

    def save(labels):
        filled = sheet.assign(label=labels)
        if name.endswith("csv"):
            filled.to_csv(name, sep=";", decimal=",", index=False, encoding="utf-8-sig")
        else:
            book = openpyxl.load_workbook(name)
            for line, label in enumerate(labels, 2):
                book.active.cell(line, 3).value = label
            book.save(name)

    save(["+ve", "maybe", None, None, None, None])
    refused = sweepd("label", key, name)
    assert refused.code == 2 and " 3, label: there is no such class" in refused.err
    assert stored(client, key) == {}
    save(["'+ve", " NÉGATIF", None, "+ve", None, None])
    assert "rests on the 3 target labels" in sweepd.ok("label", key, name)
    assert stored(client, key) == dict(
        zip(sheet.row[[0, 1, 3]], ["+ve", "négatif", "+ve"], strict=True)
    )
    sweepd.ok("labels", key, "-o", name)
    assert sweepd.json("label", key, name)["result"] == client.best(key).result


def test_the_terminal_asks_and_keeps_what_was_typed(sweepd, client, key, monkeypatch):
    rows = [question.row for question in client.questions(key, 5)]
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n<\n+ve\n\nwhat\nNé\nn\nn\n<\n\nn\n"))
    ran = sweepd("label", key)
    assert ran.code == 0 and "estimated accuracy" in ran.out and "names no one class" in ran.err
    assert f"1 of 20: row {rows[0]} of target, {TARGET.id[rows[0]]}" in ran.err
    given = stored(client, key)
    assert [given.get(row) for row in rows] == ["+ve", None, "négatif", "négatif", None]
    assert len(given) == 4
    assert sweepd.json("label", key, "--set", f"{rows[0]}=négatif")["labels"] == 4
    assert sweepd.json("label", key, "--remove", rows[2])["labels"] == 3
    assert f"{rows[0]} négatif" in " ".join(sweepd.ok("labels", key).split())
    assert sweepd.json("label", key, "--clear")["estimate"] is None
    assert "not both" in sweepd("label", key, "--clear", "--count", 3).err


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "labels: it is empty"),
        ([{"row": True, "label": "+ve"}], "labels.0.row"),
        ([{"row": 1.5, "label": "+ve"}], "labels.0.row"),
        ([{"row": -1, "label": "+ve"}], "labels.0.row"),
        ([{"row": 1}], "labels.0.label: this is required"),
        ([{"row": 1, "label": None}], "labels.0.label"),
        ({1: "+ve", 2: ["+ve"]}, "labels.1.label"),
        ([("target", 1, "+ve"), ("targt", 2, "+ve")], "labels.1.task: .* did you mean 'target'"),
    ],
)
def test_bad_labels_are_named(client, key, labels, message):
    with pytest.raises(Invalid, match=message):
        client.add_labels(key, labels)
    assert stored(client, key) == {}


def test_only_the_submitter_and_the_owner_label(client, key):
    client.add_labels(key, TARGET[["label"]].assign(row=np.arange(40))[:2])
    with Client(client.url, client.add_token("labeller", "write").token) as other:
        assert other.questions(key, 1)
        for change in (
            lambda: other.add_labels(key, {3: "+ve"}),
            lambda: other.remove_label(key, 0),
            lambda: other.clear_labels(key),
        ):
            with pytest.raises(Forbidden):
                change()
    client.revoke_token("labeller")
    assert len(stored(client, key)) == 2


def test_images_are_shown_and_labelled(client):
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    source, target = (
        rng.integers(100, size=(2, 24, 8, 8, 3)) + 90 * y[:, None, None, None]
    ).astype(np.uint8)
    client.add_dataset("images-to-label", {"source": (source, y), "target": target}, pixels=True)
    key = client.wait(client.submit({"data": {"dataset": "images-to-label"}, **QUICK}))
    asked = client.questions(key, 4, details=True)
    png = base64.b64decode(asked[0].details.image.removeprefix("data:image/png;base64,"))
    assert np.array_equal(Image.open(io.BytesIO(png)), target[asked[0].row])
    client.wait(client.add_labels(key, {question.row: y[question.row] for question in asked}))
    assert client.best(key).labels == 4 and client.predict(key, target).predictions == y.tolist()


def test_a_comparison_never_takes_a_labelled_experiment_for_its_spec(sweepd, client, key):
    spec = Spec.model_validate(client.experiment(key).spec)
    assert [ended.id for ended in Batch(client).run([spec])] == [key]
    client.wait(client.add_labels(key, dict(TARGET.label[:5])))
    (fresh,) = Batch(client).run([spec])
    assert fresh.id != key and client.best(fresh).labels == 0
    ranking, apart = sweepd.ok("best", "--dataset", "visits-to-label").split("not comparable")
    assert "% estimated, at least" in ranking and "5 target labels" in ranking
    assert fresh.id in apart
    client.delete(fresh)
