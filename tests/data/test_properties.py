import csv
import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.io import savemat

from sweepd.data.parts import ReadOptions, Upload
from sweepd.data.prediction import read_rows
from sweepd.data.splits.splits import make_splits
from sweepd.data.store import DatasetStore
from sweepd.errors import Invalid, TooLarge
from sweepd.spec.data import DataSpec
from sweepd_spaces.strict import FieldError
from sweepd_trainers.encoder import Encoder

MATRICES = arrays(
    np.float32,
    st.tuples(st.integers(6, 12), st.integers(1, 5)),
    elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
)
NAMES = st.text("abcé日 ,;\"'<=", max_size=6).map(lambda text: " ".join(f"k{text}".split()))


def store(filename, content, **options):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(content)
        library = DatasetStore(Path(folder))
        try:
            library.add("d", [Upload(path, filename)], ReadOptions(**options))
        except (Invalid, TooLarge) as error:
            assert folder not in str(error)
            raise
        dataset = library.open("d")
        _ = dataset.ids  # read while the folder is there
        return dataset


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped_images(file):
    with zipfile.ZipFile(file, "w") as archive:
        for name in ("a/1.png", "b/1.png"):
            archive.writestr(name, saved(lambda f: Image.new("L", (4, 4)).save(f, "PNG")))


TABLE = pd.DataFrame({"a": [1.5, 2, 7], "b": [3, 4, 1], "label": ["x", "y", "x"]})
VARIABLES = {"X": np.eye(3, 2), "y": [0, 1, 0]}
SOUND = {
    "t.csv": TABLE.to_csv().encode(),
    "t.xlsx": saved(TABLE.to_excel),
    "t.parquet": saved(TABLE.to_parquet),
    "t.npz": saved(lambda file: np.savez(file, **VARIABLES)),
    "t.mat": saved(lambda file: savemat(file, VARIABLES, do_compression=True)),
    "t.jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "t.arff": b"@relation t\n@attribute a real\n@attribute c {x,y}\n@data\n1,x\n{0 2,1 y}\n",
    "t.svm": b"1 1:0.5 3:2\n-1 2:1\n",
    "t.zip": saved(zipped_images),
}


@given(
    MATRICES,
    st.lists(NAMES, min_size=2, max_size=3, unique=True),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_a_table_in_any_dialect_comes_back_exactly(x, classes, delimiter, mark, quoting, index):
    y = [classes[i % len(classes)] for i in range(len(x))]
    table = pd.DataFrame(x.astype(float)).add_prefix("f")
    text = table.map(lambda value: repr(value).replace(".", mark)).assign(label=y)
    text = text.to_csv(sep=delimiter, quoting=quoting, index=index)
    dataset = store("t.csv", text.encode(), keep=list(table), decimal=mark)
    assert np.array_equal(dataset.inputs, x)
    assert [dataset.manifest.classes[i] for i in dataset.labels] == y


@given(MATRICES, st.booleans(), st.integers(-5, 5))
def test_a_matrix_either_way_round_comes_back_exactly(x, turned, first):
    y = first + np.arange(len(x)) % 2
    content = saved(lambda file: savemat(file, {"X": x.T if turned else x, "y": y}))
    dataset = store("t.mat", content)
    assert np.array_equal(dataset.inputs, x) and dataset.manifest.classes == [first, first + 1]


@pytest.mark.parametrize("filename", SOUND)
@settings(max_examples=settings().max_examples // 2)
@given(st.floats(0, 1), st.integers(0, 2000), st.binary(max_size=8))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(filename, where, cut, junk):
    sound = SOUND[filename]
    at = int(where * len(sound))
    try:
        dataset = store(filename, sound[:at] + junk + sound[at + cut :])
    except (Invalid, TooLarge):
        return
    assert not np.isinf(dataset.inputs).any() and len(dataset.manifest.classes) > 1


@given(st.lists(st.lists(st.sampled_from(["", "1", "2,5", "a", "label", "NA", '"'])), max_size=8))
def test_any_grid_of_cells_is_read_or_refused(grid):
    try:
        dataset = store("t.csv", "\n".join(map(";".join, grid)).encode())
    except Invalid:
        return
    assert not np.isinf(dataset.inputs).any()


@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(0, 3)), min_size=4, max_size=60),
    st.none() | st.floats(0.01, 1) | st.integers(1, 30),
    st.none() | st.floats(0.01, 1) | st.integers(1, 30),
)
def test_any_split_is_refused_or_covers_the_rows_without_leaks(rows, train_size, validation_size):
    x, y = np.array([(0, 0), (1, 1), *rows]).T
    dataset = store("t.npz", saved(lambda file: np.savez(file, X=x[:, None], y=y)))
    spec = DataSpec(dataset="d", train_size=train_size, validation_size=validation_size, folds=1)
    try:
        part = make_splits(dataset, spec, "multitask").problem.parts[0]
    except FieldError:
        return
    sides = [part.train.index, part.scored.index, part.test.index]
    assert all(map(len, sides)) and sorted(np.concatenate(sides)) == list(range(len(x)))
    assert sum(len(set(x[side])) for side in sides) == len(set(x))


CELLS = [
    ["1", "2.5", "-3", "", "?", "1e3"],
    ["0", "1", "3+", "3+", "007"],
    ["oak", "Oak", "élm", "", "NA", "none", "a b"],
    ["true", "No", "1", ""],
    ["2024-01-31", "13/02/2024", "3 Mar 2021", "2024-05-01 10:30", "", "0001-01-01"],
    [""],
    ["s1_1", "s2_1", "s1_2", "9007199254740993", "1.10"],
]
COLUMNS = st.sampled_from(CELLS).flatmap(
    lambda cells: st.lists(st.sampled_from(cells), min_size=12, max_size=12)
)


@given(st.dictionaries(st.sampled_from(["a", "b", "c", "id", "subject"]), COLUMNS, min_size=1))
def test_any_mixed_table_is_refused_or_its_file_is_encoded_as_its_stored_rows(columns):
    table = pd.DataFrame(columns).assign(domain=["p"] * 6 + ["q"] * 6, label=["x", "y"] * 6)
    try:
        dataset = store("t.csv", content := table.to_csv(index=False).encode())
    except Invalid:
        return
    schema = dataset.manifest.table
    encoder = Encoder.fit(dataset.inputs, schema, np.arange(6), target=np.arange(6, 12))
    x = encoder.transform(dataset.inputs, schema)
    assert np.isfinite(x).all() and x.shape == (12, encoder.width)
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(content)
        new = read_rows([Upload(Path(file.name), "t.csv")], dataset.manifest)
    assert np.array_equal(encoder.encode(new.rows), x) and new.ids == dataset.ids
    assert np.array_equal(encoder.encode(table), x)
