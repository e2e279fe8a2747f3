from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sweepd.data import limits
from sweepd.errors import Invalid, TooLarge


def write(text, name="t.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def grouped(frame, marks):
    return frame.assign(mass=[f"{m:,}".translate(str.maketrans(",.", marks)) for m in frame.mass])


def labels(dataset):
    return [dataset.manifest.classes[i] if i >= 0 else None for i in dataset.labels]


SAVED = {
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "thousands commas": lambda f: csv(grouped(f, ",.")),
    "thousands points": lambda f: csv(grouped(f, ".,"), sep=";", decimal=","),
    "tabs": lambda f: csv(f, sep="\t"),
    "spaces": lambda f: csv(f, sep=" "),
    "a byte-order mark": lambda f: "\ufeff" + csv(f),
    "windows line ends": lambda f: csv(f, lineterminator="\r\n"),
    "old mac line ends": lambda f: csv(f, lineterminator="\r"),
    "a title": lambda f: "Trees of 2024\n\n" + csv(f),
    "a comment": lambda f: "# trees, shrubs, herbs, moss, ferns\n" + csv(f),
    "a header as a comment": lambda f: "# " + csv(f),
    "a column of file names": lambda f: csv(f.assign(photo=[f"{n:03}.jpg" for n in range(12)])),
    "a padded title": lambda f: "Trees,,,\nRows,12,,\n,,,\n" + csv(f),
    "blank rows": lambda f: csv(f).replace("oak\n", "oak\n\n  \n") + ",,,\n",
    "an unnamed index": lambda f: csv(f, index=True),
    "an index saved twice": lambda f: csv(f.reset_index(names="Unnamed: 0"), index=True),
    "row names from R": lambda f: csv(f, index=True, index_label=False),
    "an id": lambda f: csv(f.assign(TreeID=f.mass.rank().astype(int) * 7)),
    "a row counter": lambda f: csv(f.assign(sample=range(101, 113))),
    "a column of notes": lambda f: csv(f.assign(notes='a "tall",\nold tree')),
    "spaces after commas": lambda f: csv(f).replace(",", ", "),
    "quotes after spaces": lambda f: csv(f).replace(",oak", ', "oak"'),
    "a trailing comma": lambda f: csv(f, lineterminator=",\n"),
    "aligned columns": lambda f: f.to_string(index=False),
    "aligned columns under a comment": lambda f: "# " + f.to_string(index=False),
    "units in brackets": lambda f: csv(f).replace("label\n", "label\n[m],[kg],[-],\n"),
    "bare units": lambda f: csv(f).replace("label\n", "label\n-,kg,,\n"),
    "decomposed accents": lambda f: csv(f).replace("é", "e\u0301", 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_is_the_clean_table(add, frame, form):
    clean = add(write(csv(frame)))
    assert np.array_equal(clean.inputs, frame.iloc[:, :3].to_numpy("f4"))
    assert labels(clean) == list(frame.label)
    saved = add(write(SAVED[form](frame)))
    assert saved.manifest.fingerprint == clean.manifest.fingerprint
    assert (saved.file_rows - ("units" in form)).tolist() == list(range(12))


def test_workbooks_parquet_and_compressed_files_are_the_clean_table(add, frame):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["Measured in May"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    frame.set_axis(frame["count"].rename("key") * 3).astype({"label": "category"}).to_parquet(
        "t.pq"
    )
    frame.to_csv("t.csv.gz")
    files = [write(csv(frame)), "t.xlsx", "t.pq", "t.csv.gz"]
    assert len({add(file).manifest.fingerprint for file in files}) == 1


def test_columns_match_by_name_and_a_target_needs_no_labels(add, frame):
    target = frame[["count", "length", "mass"]].rename(columns=str.upper)
    dataset = add(write(csv(frame.rename(columns={"label": "tree"}))), write(csv(target), "u.csv"))
    assert np.array_equal(dataset.inputs[:12], dataset.inputs[12:])
    assert dataset.manifest.label_column == "tree" and dataset.domains["u"].labelled == 0


def test_columns_may_name_domains_and_splits(add, frame):
    table = frame.assign(site=["NA", "EU", "US"] * 4, split=["train"] * 8 + ["Test"] * 4)
    assert "`domain_column`" in add(write(csv(table))).manifest.notes[0]
    dataset = add("t.csv", domain_column="site")
    assert dataset.file_rows[dataset.rows("NA", "test")].tolist() == [9]
    assert np.array_equal(dataset.inputs, frame.iloc[dataset.file_rows, :3].to_numpy("f4"))


def test_sheets_with_the_same_columns_are_domains(add, frame):
    with pd.ExcelWriter("t.xlsx") as book:
        frame.to_excel(book, sheet_name="north")
        frame[:6].to_excel(book, sheet_name="south")
    assert list(add("t.xlsx").domains) == ["north", "south"]
    assert add("a=t.xlsx", sheet="south").manifest.rows == 6
    with pytest.raises(Invalid, match="`sheet"):
        add("a=t.xlsx")


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (["NA", "None"], ["None", "NA"], ["None", "NA"]),
        (["NA", "EU"], ["", "EU"], [None, "EU"]),
        (["cat", "dog"], ["NA", "NA"], [None, None]),
        (["0", "1"], ["1.0", "NaN"], [1, None]),
        (["-1", "+1"], ["-1", "-1"], [-1, -1]),
        (["0", "1"], ["-1", "-1"], [None, None]),
        (["007", "7"], ["7", "007"], ["7", "007"]),
        (["TRUE", "FALSE"], ["true", "False"], [True, False]),
        (["TRUE", "FALSE"], ["0", "1"], [False, True]),
    ],
)
def test_labels_stay_the_users_own(add, frame, source, target, expected):
    write(csv(frame.assign(label=source * 6)), "s.csv")
    found = labels(add("s.csv", write(csv(frame.assign(label=target * 6)))))[-2:]
    assert found == expected and list(map(type, found)) == list(map(type, expected))


def test_a_label_that_may_mean_missing_is_asked_about(add, frame):
    parts = write(csv(frame), "s.csv"), write(csv(frame).replace("pine", "?"))
    with pytest.raises(Invalid, match="`unlabelled"):
        add(*parts)
    assert add(*parts, unlabelled=["?"]).domains["t"].labelled == 8
    assert "?" in add(*parts, unlabelled=["blank"]).manifest.classes


@pytest.mark.parametrize("cell", ["inf", "1e99", "#DIV/0!", "12 kg"])
def test_a_bad_cell_is_named_by_file_line_and_column(add, frame, cell):
    frame = frame.astype({"mass": object})
    frame.loc[5, "mass"] = cell
    with pytest.raises(Invalid, match=r"t\.csv, line 11, column 'mass'"):
        add(write("Title\n\n" + csv(frame).replace("pine\n", "pine\n\n \n", 1)))
    frame.to_excel("t.xlsx")
    with pytest.raises(Invalid, match=r"t\.xlsx, row 7, column 'mass'"):
        add("t.xlsx")
    assert add("t.csv", ignore=["mass"]).manifest.columns == ["length", "count"]


@pytest.mark.parametrize(
    ("save", "message", "option"),
    [
        (lambda f: csv(f, header=False), "`header=false`", {"header": False}),
        (lambda f: csv(f.assign(target=[0, 1] * 6)), "`label", {"label": "label"}),
        (
            lambda f: csv(f.rename(columns={"label": "sex"}).assign(alive=[0, 1] * 6)),
            "`label",
            {"label": "alive", "ignore": ["sex"]},
        ),
        (
            lambda f: csv(f.assign(length=f["count"], mass=[f"1,{n:03}" for n in f["count"]])),
            "`decimal",
            {"decimal": "."},
        ),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(add, frame, save, message, option):
    with pytest.raises(Invalid, match=message):
        add(write(save(frame)))
    assert add("t.csv", **option).inputs.shape == (12, 3)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(add, frame, encoding):
    with pytest.raises(Invalid, match="`encoding"):
        add(write(csv(frame), encoding=encoding))
    assert labels(add("t.csv", encoding=encoding)) == list(frame.label)


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda f: csv(f.drop(columns=["mass", "count"])), r"t\.csv lacks the column 'mass'"),
        (lambda f: csv(f) + "1,2\n", "line 14 has 2 cells"),
        (lambda f: csv(f) + "1,2,3,Total\n", "line 14 is a row of totals"),
        (lambda f: csv(f).replace("mass", "weight"), "'weight' where s.csv has 'mass'"),
        (lambda f: csv(f).replace("oak", "Oak"), "'Oak', 'oak' are spelled almost alike"),
        (lambda f: csv(f).replace("pine", '"pine', 1), "line 4 opens a quote"),
        (lambda f: csv(f.assign(mass=[f"{m} kg" for m in f.mass])), "kg', which is not a number"),
        (lambda f: csv(f[:0]), "no rows"),
        (lambda f: "", r"t\.csv is empty"),
        (lambda f: csv(pd.concat([f] * 3).assign(label=np.arange(36) / 7)), "no regression"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(add, frame, save, message):
    with pytest.raises(Invalid, match=message):
        add(write(csv(frame), "s.csv"), write(save(frame)))


def test_a_first_row_of_gaps_is_not_taken_for_the_header(add, frame):
    frame.iloc[0, :2] = np.nan
    x = frame.iloc[:, :3].to_numpy("f4")
    assert np.array_equal(add(write(csv(frame, index=True, na_rep="NA"))).inputs, x, equal_nan=True)
    for gap in ("", "?"):
        dataset = add(write(csv(frame, header=False, na_rep=gap)), label="4")
        assert np.array_equal(dataset.inputs, x, equal_nan=True)


def test_a_feature_that_one_table_lacks_is_not_taken_for_the_label(add, frame):
    frame = frame.rename(columns={"label": "tree"})
    with pytest.raises(Invalid, match="`label"):
        add(write(csv(frame), "s.csv"), write(csv(frame.drop(columns="count"))))


def test_numbered_columns_and_tables_without_a_header(add, frame):
    x = frame.iloc[:, :3].to_numpy("f4")
    assert np.array_equal(add(write(csv(pd.DataFrame(x).assign(y=frame.label)))).inputs, x)
    source = write(csv(frame[["label", "length", "mass", "count"]], header=False), "s.csv")
    target = write(csv(frame.iloc[:, :3], header=False))
    assert np.array_equal(add(source, target, header=False, label="1").inputs, np.vstack([x, x]))


def test_keep_overrides_a_name_and_true_is_one(add, frame):
    dataset = add(write(csv(frame.assign(shelf_id=3, old=[True, False] * 6))), keep=["shelf_id"])
    assert dataset.inputs[:2, 3:].tolist() == [[3, 1], [3, 0]]


def test_tables_past_a_limit_are_refused(add, frame, monkeypatch):
    frame.to_excel("t.xlsx")
    frame.to_parquet("t.parquet")
    with pytest.raises(TooLarge, match="120 domains"):
        add(write(csv(pd.concat([frame] * 10).assign(domain=range(120)))))
    monkeypatch.setattr(limits, "MAX_VALUES", 40)
    for file in (write(csv(frame)), "t.xlsx", "t.parquet"):
        with pytest.raises(TooLarge, match="limit of 40 values"):
            add(file)
