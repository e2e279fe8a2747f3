"""How files hold their samples: deep arrays, cells, groups, label files and lists of images."""

import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage, sparse
from scipy.io import savemat

from sweepd.client.uploads import dataset_parts, packed
from sweepd.data.parts import ReadOptions, Upload, parse_part
from sweepd.data.prediction import read_rows
from sweepd.errors import Invalid

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(12, 4)).astype("f4"), np.arange(12) % 3


def layout(dataset):
    return {d.name: (d.rows, d.labelled, *d.splits) for d in dataset.manifest.domains}


@pytest.fixture
def send(library, add):
    """Stores what the client would upload."""

    def send(*parts):
        with packed(dataset_parts(parts), ReadOptions(), None) as form:
            files = [Upload.from_field(f, file.path, name) for f, (name, file) in form["files"]]
            library.add("sent", files, ReadOptions(**form["data"]))
        dataset = library.open("sent")
        _ = dataset.ids
        library.delete("sent")
        return dataset

    return send


@pytest.mark.parametrize(
    "x",
    [
        20 + RNG.normal(0, 0.1, (12, 8, 5)),
        RNG.normal(0, 10, (12, 4, 10)),
        RNG.random((12, 16, 16)),
        RNG.random((12, 30, 3)),
        RNG.integers(60, 180, (12, 10, 14)),
        RNG.integers(0, 2, (12, 200, 4), np.uint8),
        RNG.random((12, 2, 3, 4, 5)),
    ],
    ids=lambda x: str(x.shape),
)
def test_numbers_that_are_not_plainly_pictures_stay_exact(add, x):
    np.savez("a.npz", X=x, y=Y)
    dataset = add("a.npz")
    assert np.array_equal(dataset.inputs, x.reshape(12, -1).astype("f4"))
    assert np.array_equal(read_rows([parse_part("a.npz")], dataset.manifest).rows, dataset.inputs)


def test_smooth_pictures_are_pictures_and_an_option_settles_the_rest(add):
    smooth = ndimage.gaussian_filter(RNG.random((12, 16, 16)), (0, 2, 2))
    np.savez("a.npz", X=(smooth - smooth.min()) / np.ptp(smooth), y=Y)
    assert add("a.npz").manifest.shape == (16, 16, 3)
    assert add("a.npz", pixels=False).manifest.shape == (256,)
    np.savez("b.npz", X=RNG.random((12, 8, 5)), y=Y)
    assert add("b.npz", pixels=True).manifest.kind == "images"
    np.savez("flat.npz", X=X, y=Y)
    with pytest.raises(Invalid, match="`pixels` does not apply"):
        add("flat.npz", pixels=True)


def test_variables_may_give_each_rows_domain_and_group_and_the_rest_are_named(add):
    y, site = np.where(np.arange(12) < 6, Y, -1), np.repeat([1, -2], 6)
    np.savez("a.npz", X=X, y=y, site=site, who=np.arange(12) // 2, weights=X[:, 0])
    dataset = add("a.npz", domain_column="site", group="who")
    assert layout(dataset) == {"1": (6, 6, "all"), "-2": (6, 0, "all")}
    assert dataset.manifest.classes == [0, 1, 2] and len(set(dataset.groups)) == 6
    assert "Not read in a.npz: 'weights'." in dataset.manifest.notes
    with pytest.raises(Invalid, match="`domain_column` does not apply"):
        add("a.npz", domain_column="place")


def cell(*items):
    array = np.empty((1, len(items)), object)
    array[0] = [None] * len(items)
    for i, item in enumerate(items):
        array[0, i] = item
    return array


def save_hdf5(path, variables):
    with h5py.File(path, "w") as file:
        file.update(variables)


FIRST, SECOND = {"X": X[:7], "y": Y[:7]}, {"X": X[7:], "y": Y[7:]}
RECORDS = np.array([tuple(FIRST.values()), tuple(SECOND.values())], [("X", "O"), ("y", "O")])


@pytest.mark.parametrize(
    ("file", "variables", "names"),
    [
        ("a.mat", {"X": cell(X[:7], X[7:]), "Y": cell(Y[:7], Y[7:])}, ["task1", "task2"]),
        ("a.mat", {"tasks": RECORDS}, ["task1", "task2"]),
        ("a.mat", {"data": {"lab": FIRST, "field": SECOND}}, ["lab", "field"]),
        ("a.mat", {"data": {"X": X, "y": Y}}, ["a"]),
        ("a.h5", {"X": X, "y": Y.astype("S")}, ["a"]),
        ("a.h5", {"p/X": X[:7], "p/y": Y[:7], "q/X": X[7:], "q/y": Y[7:]}, ["p", "q"]),
        ("a.hdf5", {"X/p": X[:7], "y/p": Y[:7], "X/q": X[7:], "y/q": Y[7:]}, ["p", "q"]),
    ],
)
def test_cells_structs_and_groups_hold_domains(add, file, variables, names):
    (savemat if file == "a.mat" else save_hdf5)(file, variables)
    dataset = add(file)
    assert list(dataset.domains) == names
    assert np.array_equal(dataset.inputs, X) and (dataset.labels == Y).all()


def test_what_cannot_be_read_is_refused_for_its_real_cause(add):
    savemat("scene.mat", {"data": RNG.random((5, 6, 12)), "label": RNG.integers(0, 3, (5, 6))})
    np.savez("many.npz", X=X, y=RNG.integers(0, 2, (12, 3)) | [1, 0, 0])
    save_hdf5("linked.h5", {"X": h5py.ExternalLink("other.h5", "X")})
    Path("a.pkl").write_bytes(pickle.dumps(X))
    causes = {"scene.mat": "scene of 5 × 6 pixels", "many.npz": "several for each row"}
    for file, cause in (causes | {"linked.h5": "elsewhere", "a.pkl": "a pickle"}).items():
        with pytest.raises(Invalid, match=cause):
            add(file)


def test_labels_may_come_in_a_second_file(add):
    Path("both").mkdir()
    for split, rows in {"train": slice(7), "test": slice(7, 12)}.items():
        np.save(f"both/X_{split}.npy", X[rows])
        np.save(f"both/y_{split}.npy", Y[rows, None])
    np.save("X.npy", X)
    savemat("gnd.mat", {"truth": Y})
    np.savetxt("labels.txt", Y, "%d")
    sparse.save_npz("counts.npz", sparse.csc_array(X))
    table = pd.DataFrame(X).add_prefix("f").assign(key=[f"k{i}" for i in range(12)])
    table.to_csv("rows.csv", index=False)
    table.assign(kind=Y)[["key", "kind"]][::-1].to_csv("rows_labels.csv", index=False)
    for parts in (
        "both",
        "X.npy labels.txt",
        "X.npy gnd.mat",
        "a=labels.txt a=counts.npz",
        "rows.csv rows_labels.csv",
    ):
        dataset = add(*parts.split())
        assert np.array_equal(dataset.inputs, X) and (dataset.labels == Y).all()
        assert len(dataset.domains) == 1
    with pytest.raises(Invalid, match="7 rows but 12 labels"):
        add("both/X_train.npy", "labels.txt")
    with pytest.raises(Invalid, match="could belong to"):
        add("counts.npz", "X.npy", "both/y_test.npy")


@pytest.mark.parametrize("form", ["{}_{}.npz", "{1}-{0}.npz", "{}/{}.npz"])
def test_files_names_give_domains_and_splits(add, form):
    for domain in ("night_sky", "sea"):
        for split in ("train", "test"):
            (path := Path("all", form.format(domain, split))).parent.mkdir(
                parents=True, exist_ok=True
            )
            np.savez(path, X=X, y=Y)
    assert layout(add("all")) == dict.fromkeys(["night_sky", "sea"], (24, 24, "train", "test"))
    np.savez("train.npz", X=X, y=Y)
    assert list(add("train.npz", shutil.copy("train.npz", "test.npz")).domains) == ["train", "test"]


def test_lists_of_images_give_their_domains_and_labels(add, send):
    for domain in ("home", "shop"):
        Path("photos", domain).mkdir(parents=True)
        for i in range(4):
            Image.new("RGB", (8, 8), (i, 0, 0)).save(f"photos/{domain}/my {i}.png")
        lines = [f"{domain}/my {i}.png {i % 2}\n" for i in (3, 2, 1, 0)]
        Path(f"photos/{domain}.txt").write_text("".join(lines))
    for dataset in (add("photos"), send("photos/home.txt", "photos/shop.txt")):
        assert layout(dataset) == dict.fromkeys(["home", "shop"], (4, 4, "all"))
        assert dataset.inputs[:4, 0, 0, 0].tolist() == [3, 2, 1, 0]
        assert dataset.labels.tolist() == [1, 0] * 4 and dataset.manifest.classes == [0, 1]
    with pytest.raises(Invalid, match="a list of images"):
        add("photos/home.txt")
    Path("photos/home.txt").write_text("/data/old/home/my 0.png 0\n/data/old/home/my 1.png 1\n")
    assert "no list has them: 'home/my 2.png'" in add("photos").manifest.notes[0]
    Path("photos/home.txt").write_text("home/gone.png 0\n")
    with pytest.raises(Invalid, match=r"lists 'home/gone\.png'"):
        add("photos")


@pytest.mark.parametrize("kind", [np.array, list, lambda y: pd.Series(y, dtype="boolean")])
def test_boolean_labels_from_python_stay_booleans(send, kind):
    for rows in (X, pd.DataFrame(X).add_prefix("f")):
        classes = send({"a": (rows, kind((Y > 0).tolist()))}).manifest.classes
        assert classes == [False, True] and set(map(type, classes)) == {bool}


def test_a_frame_keeps_its_named_index_and_mixed_columns(send):
    frame = pd.DataFrame(
        {"size": [1.5, "?", 3] * 4, "label": Y}, pd.Index(Y.cumsum() + range(12), name="case")
    )
    dataset = send(frame)
    assert dataset.ids == list(frame.index) and dataset.manifest.table[0].blanks == 4


def test_sparse_rows_are_stored_sparse(add, send):
    Path("wide.svm").write_text("".join(f"{i % 2};9.5 {i + 1}:2 200000:{i}\n" for i in range(20)))
    dataset = add("wide.svm")
    assert sum(file.stat().st_size for file in dataset.folder.iterdir()) < 4000
    assert dataset.inputs[np.array([3, 0])][:, [0, 3, -1]].tolist() == [[0, 2, 3], [2, 0, 0]]
    x = sparse.random_array((12, 50), density=0.1, rng=0, dtype="f4")
    stored, dense = send({"a": (x, Y)}), send({"a": (x.toarray(), Y)})
    assert stored.manifest.sparse and np.array_equal(stored.inputs, x.toarray())
    assert stored.manifest.fingerprint == dense.manifest.fingerprint
