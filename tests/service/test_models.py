"""Both methods end to end: data in, and a model that answers as the trial did."""

import csv
import io

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits, make_blobs

from sweepd_trainers import Model

NAMES = np.array(["ant", "=bee", "cat"])


def save(path, **arrays):
    np.savez(path, **arrays)
    return path


def predictions(server, key):
    return server.get(f"/experiments/{key}/predictions", format="json")


def download(server, key):
    return Model.load(io.BytesIO(server.http.get(f"/experiments/{key}/model").content))


@pytest.fixture(scope="module")
def blobs():
    x, y = make_blobs(240, 6, centers=3, cluster_std=3, random_state=0)
    return x[:120], NAMES[y[:120]], x[120:] + 1, NAMES[y[120:]]


def adapt(server, folder, name, blobs, labels, **spec):
    source_x, source_y, target_x, _ = blobs
    target = {"X": target_x} if labels is None else {"X": target_x, "y": labels}
    files = {
        "source": save(folder / "s.npz", X=source_x, y=source_y),
        "target": save(folder / "t.npz", **target),
    }
    server.upload(name, files)
    spec = {"budget": {"trials": 12}, "search": {"parallel": 1}} | spec
    return server.run(trainer="mtuda-rls", data={"dataset": name}, **spec)


def history(server, key):
    metric = server.best(key)["objective"]["metric"]
    return [(t["params"], t["metrics"].get(metric), t["state"]) for t in server.trials(key)]


def test_an_adapted_model_answers_alike_everywhere(server, tmp_path, blobs):
    *_, target_x, target_y = blobs
    key = adapt(server, tmp_path, "blobs", blobs, target_y)
    rows = predictions(server, key)
    assert [(row["task"], row["row"]) for row in rows] == [("target", i) for i in range(120)]
    labels = [row["prediction"] for row in rows]
    assert server.best(key)["test"]["accuracy"] == np.mean(labels == target_y) > 0.8
    assert download(server, key).predict(target_x) == labels
    path = f"/experiments/{key}/predict"
    assert server.post(path, {"rows": target_x.tolist()})["predictions"] == labels
    uploaded = server.http.post(path, files={"file": ("t.npz", (tmp_path / "t.npz").read_bytes())})
    assert uploaded.json()["predictions"] == labels
    too_narrow = server.http.post(path, json={"rows": [[1, 2]]})
    assert too_narrow.status_code == 422 and "6" in too_narrow.json()["detail"]
    table = list(csv.reader(io.StringIO(server.http.get(f"/experiments/{key}/predictions").text)))
    assert table[0] == ["task", "row", "prediction"]
    assert {row[2] for row in table[1:]} == {"ant", "'=bee", "cat"}
    picture = server.get(f"/experiments/{key}/embedding")
    assert (len(picture["x"]), picture["label"], picture["truth"]) == (120, labels, list(target_y))
    assert server.http.delete("/datasets/blobs").status_code == 409


@pytest.mark.parametrize("selection", ["label-free", "validation"])
def test_target_labels_do_not_steer_the_search(server, tmp_path, blobs, selection):
    shuffled = np.random.default_rng(0).permutation(blobs[3])
    true, wrong, none = (
        adapt(server, tmp_path, f"{name}-{selection}", blobs, labels, selection=selection)
        for name, labels in (("true", blobs[3]), ("wrong", shuffled), ("none", None))
    )
    assert history(server, true) == history(server, wrong) == history(server, none)
    assert predictions(server, true) == predictions(server, wrong) == predictions(server, none)
    assert server.best(wrong)["test"]["accuracy"] < 0.5 and server.best(none)["test"] is None


def test_an_oracle_is_steered_and_says_so(server, tmp_path, blobs):
    best = server.best(adapt(server, tmp_path, "oracle", blobs, blobs[3], selection="oracle"))
    assert best["score"] == best["test"]["accuracy"] >= best["defaults"]["test"]["accuracy"]
    assert "oracle" in best["verdict"]


def test_all_pairs_are_reported_each_and_on_average(server):
    data = {"dataset": "mini-digits", "pairs": "all", "train_size": 60}
    key = server.run(trainer="mtuda-rls", data=data, budget={"trials": 1})
    test = server.best(key)["test"]
    assert len(test["per_task"]) == 6 and "plain->noisy" in test["per_task"]
    assert test["accuracy"] == pytest.approx(np.mean(list(test["per_task"].values())))


def test_epi_conmtl_ignores_test_labels_and_its_best_spec_reproduces_it(server, tmp_path):
    digits = load_digits()
    images, labels = (digits.images * 15).astype(np.uint8), digits.target
    spans = {"train": slice(0, 300), "val": slice(300, 400), "test": slice(400, 500)}

    def run(name, test_labels):
        files = {
            f"{task}:{split}": save(
                tmp_path / f"{task}{split}.npz",
                X=pixels[span],
                y=test_labels if split == "test" else labels[span],
            )
            for task, pixels in (("dark", images[:500]), ("light", 255 - images[:500]))
            for split, span in spans.items()
        }
        server.upload(name, files)
        return server.run(
            trainer="epi-conmtl",
            data={"dataset": name},
            params={"epochs": 3},
            objectives=[{"metric": "worst_task"}],
            search={"parallel": 1},
            budget={"trials": 2},
        )

    key, shuffled = run("tiny", labels[400:500]), run("tiny-shuffled", labels[400:500][::-1])
    assert history(server, key) == history(server, shuffled)
    best = server.best(key)
    assert best["score"] == min(best["metrics"]["task:dark"], best["metrics"]["task:light"])
    assert best["test"]["accuracy"] > 0.5 and best["test"]["per_task"].keys() == {"dark", "light"}
    expected = [row["prediction"] for row in predictions(server, key) if row["task"] == "dark"]
    assert download(server, key).predict(images[400:500], "dark") == expected
    Image.fromarray(images[400]).save(tmp_path / "one.png")
    files = {"file": ("one.png", (tmp_path / "one.png").read_bytes())}
    answer = server.http.post(f"/experiments/{key}/predict", files=files).json()
    assert answer["predictions"] == expected[:1]
    again = server.run(**server.get(f"/experiments/{key}/best/spec"))
    assert predictions(server, again) == predictions(server, key)
