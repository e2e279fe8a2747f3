"""Data in the forms that Python has it, and the results as models."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sweepd import errors, limits
from sweepd.client.uploads import dataset_parts, packed
from sweepd.data.parts import ReadOptions
from sweepd.spec import Spec

LABELS = np.array(["cat", "dog"] * 15)
ROWS = np.random.default_rng(0).normal(size=(30, 3)) + 4 * (LABELS == "dog")[:, None]
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"], index=range(100, 70, -1))


def fit(client, dataset, trainer="nearest-neighbor"):
    spec = Spec(trainer=trainer, data={"dataset": dataset}, budget={"trials": 1})
    ended = client.wait(client.submit(spec))
    assert ended.state == "completed", ended.reason
    return ended


def test_frames_and_files_give_the_same_data_set(client, tmp_path):
    FRAME.assign(label=LABELS).to_csv("a.csv", index=False)
    FRAME.to_csv("b.csv", index=False)
    files = client.add_dataset("as-files", "source=a.csv", {"target": tmp_path / "b.csv"})
    pair = client.add_dataset("as-pair", {"source": (FRAME, pd.Series(LABELS)), "target": FRAME})
    both = pd.concat([FRAME.assign(pet=LABELS, at="source"), FRAME.assign(at="target")])
    one = client.add_dataset("as-frame", both, label="pet", domain_column="at")
    assert files.fingerprint == pair.fingerprint == one.fingerprint
    assert (pair.columns, pair.classes) == (["a", "b", "c"], ["cat", "dog"])
    client.delete_dataset("as-frame")
    assert "as-frame" not in [manifest.name for manifest in client.datasets()]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["x", None, "y", np.nan], ["x", "y"]), ([3, None, 7, np.nan], [3, 7])],
)
def test_a_missing_label_marks_an_unlabelled_row(client, labels, classes):
    square = np.arange(16).reshape(4, 4) ** 2
    stored = client.add_dataset(f"gaps-{classes[0]}", {"only": (square, labels)})
    assert (stored.classes, stored.domains[0].labelled) == (classes, 2)


def test_rows_in_any_form_get_the_same_predictions(client, tmp_path):
    client.add_dataset("pets", {"source": (FRAME, LABELS), "target": FRAME})
    experiment = fit(client, "pets")
    FRAME.to_csv("new.csv", index=False)
    forms = [ROWS, list(ROWS), ROWS.tolist(), FRAME[["c", "a", "b"]], FRAME.to_dict("records")]
    for rows in [*forms, "new.csv", [tmp_path / "new.csv"]]:
        assert client.predict(experiment, rows).predictions == LABELS.tolist()
    assert client.predict(experiment, ROWS[1]).predictions == ["dog"]
    assert client.predict(experiment, ROWS[:3]).predictions == ["cat", "dog", "cat"]
    assert [row.prediction for row in client.predictions(experiment)] == LABELS.tolist()


def test_folders_of_images_upload_with_progress_and_predict(client, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 60, (24, 8, 8, 3), np.uint8)
    pixels[1::2, :4] += 190
    for i, image in enumerate(pixels):
        folder = tmp_path / "photos" / ("source", "target")[i // 12] / ("dark", "lit")[i % 2]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{i}.png")
    (tmp_path / "photos" / ".DS_Store").write_text("clutter")
    with packed(dataset_parts(["photos"]), ReadOptions(), None) as form:
        members = zipfile.ZipFile(form["files"][0][1][1].path).infolist()
    assert [member.compress_type for member in members] == [zipfile.ZIP_STORED] * 24

    sent = []
    stored = client.add_dataset("lamps", "photos", progress=lambda *now: sent.append(now))
    assert (stored.kind, stored.rows, stored.classes) == ("images", 24, ["dark", "lit"])
    assert sent[-1][0] == sent[-1][1] > 0
    experiment = fit(client, "lamps")
    for images in (pixels[:2], [Image.fromarray(image) for image in pixels[:2]]):
        assert client.predict(experiment, images).predictions == ["dark", "lit"]
    assert client.predict(experiment, pixels[1]).predictions == ["lit"]
    found = client.predict(experiment, "photos/target/lit")
    assert (found.names[0], set(found.predictions)) == ("13.png", {"lit"})
    by_file = {row.file: row.prediction for row in client.predictions(experiment)}
    assert len(by_file) == 12 and all(f"target/{label}/" in file for file, label in by_file.items())
    assert client.predictions_csv(experiment).startswith("task,row,prediction,file")


def test_errors_keep_their_class_and_fields(client):
    with pytest.raises(errors.Invalid, match="gamma_d") as caught:
        client.submit(b"trainer: mtuda-rls\ndata: {dataset: two-gaussians}\nparams: {gama_d: 1}")
    assert caught.value.problems[0]["field"] == "params.gama_d"
    with pytest.raises(errors.NotFound):
        client.best("a000000000")
    with pytest.raises(errors.Invalid, match="label"):
        client.add_dataset("typo", {"source": ROWS}, lable="y")
    with pytest.raises(errors.Invalid, match="source cannot be sent"):
        client.add_dataset("ragged", {"source": [[1, 2], [3]]})


def test_lists_are_read_across_pages(client, monkeypatch):
    spec = {"trainer": "probe", "params": {"epochs": np.int64(2)}, "budget": {"trials": 5}}
    ended = client.wait(client.submit(spec | {"stopping": {"rule": "none"}}))
    monkeypatch.setattr(limits, "PAGE", 2)
    assert [trial.number for trial in client.trials(ended)] == [0, 1, 2, 3, 4]
    assert [trial.number for trial in client.trials(ended, limit=3, offset=1)] == [1, 2, 3]
    assert [len(curve.steps) for curve in client.curves(ended)] == [2] * 5
    assert client.trials(ended, order="score")[0].number == client.best(ended).trial


def test_a_models_download_reports_its_progress(client, tuned):
    told = []
    size = client.download_model(tuned, "m.zip", lambda *now: told.append(now)).stat().st_size
    assert told[-1] == (size, size)
