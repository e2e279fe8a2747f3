import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sweepd.data.parts import parse_part
from sweepd.data.prediction import read_rows
from sweepd.errors import Invalid
from sweepd_trainers.inputs import conform


def read(dataset, *files):
    return read_rows([parse_part(file) for file in files], dataset.manifest)[:2]


def test_new_rows_in_any_form_equal_the_stored_ones(add, frame):
    frame.to_csv("t.csv")
    dataset = add("t.csv")
    x, shape, columns = np.array(dataset.inputs), (3,), dataset.manifest.columns
    shuffled = frame.iloc[:, ::-1].assign(extra="text", domain=["a", "b"] * 6)
    shuffled.to_csv("named.csv", sep=";", decimal=",")
    frame[columns].to_csv("bare.csv", header=False, index=False)
    np.save("rows.npy", x)
    for file in ("named.csv", "bare.csv", "rows.npy"):
        rows, names = read(dataset, file)
        assert np.array_equal(rows, x) and names == list(map(str, range(12)))
    for rows in (x, x.tolist(), shuffled.rename(columns=str.title), shuffled.to_dict("records")):
        assert np.array_equal(conform(rows, shape, columns), x)

    frame[:1].to_csv("one.csv", index=False)
    np.save("one.npy", x[0])
    rows, names = read(dataset, "one.csv", "one.npy")
    assert (rows == x[0]).all() and names == ["one.csv:0", "one.npy:0"]
    frame.drop(columns="mass").to_csv("short.csv")
    with pytest.raises(Invalid, match=r"short\.csv lacks the column 'mass'"):
        read(dataset, "short.csv")


def test_svmlight_rows_keep_the_stored_numbering(add):
    Path("a.svm").write_text("1 0:1 3:2\n2 1:1\n")
    Path("new.svm").write_text("0 1:5\n")
    assert read(add("a.svm"), "new.svm")[0].tolist() == [[0, 5, 0, 0]]


def test_new_images_in_any_form_equal_the_stored_ones(add):
    noise = np.random.default_rng(0).integers(0, 256, (2, 300, 200, 3), np.uint8)
    paths = [Path("photos", name, "1.jpg") for name in ("cat", "dog")]
    for path, pixels in zip(paths, noise, strict=True):
        path.parent.mkdir(parents=True)
        Image.fromarray(pixels).save(path)
    dataset = add("photos")
    rows, names = read(dataset, shutil.make_archive("new", "zip", "photos"))
    assert np.array_equal(rows, dataset.inputs) and names == ["cat/1.jpg", "dog/1.jpg"]
    assert np.array_equal(read(dataset, str(paths[1]))[0], rows[1:])
    images = [Image.open(path) for path in paths]
    for given in (paths, images, np.stack(images), np.stack(images) / 255, list(rows)):
        assert np.array_equal(conform(given, dataset.manifest.shape), rows)
    np.save("table.npy", np.ones((2, 4)))
    with pytest.raises(Invalid, match="the model takes images"):
        read(dataset, "table.npy")


@pytest.mark.parametrize(
    ("rows", "shape", "message"),
    [
        ([], (2,), "no rows"),
        ([[1, 2, 3]], (2,), "takes 2 features a row; these have 3"),
        ([[1, 2], [3]], (2,), "each row must be 2 numbers"),
        ([[1, "two"]], (2,), "each row must be 2 numbers"),
        ([[1, 2], [3, None]], (2,), "row 1, column 'b'"),
        ([{"a": 1}], (2,), "lack the model's columns b"),
        ([[1, 2]], (4, 4, 3), "image 0: images must be"),
        (np.full((1, 4, 4), np.nan), (4, 4, 3), "pixels must lie"),
    ],
)
def test_rows_that_do_not_fit_say_why(rows, shape, message):
    with pytest.raises(ValueError, match=message):
        conform(rows, shape, ["a", "b"])
