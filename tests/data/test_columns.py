"""Tables as they are: blanks, categories, booleans, dates, ids and groups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sweepd.data.parts import ReadOptions, as_flags, parse_part
from sweepd.data.prediction import read_rows
from sweepd.data.readers.tables import compact
from sweepd.errors import Invalid
from sweepd_trainers.encoder import Encoder


@pytest.fixture
def clinic():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"{i:04}" for i in rng.permutation(60)],
            "age": np.where(rng.random(60) < 0.2, np.nan, rng.integers(20, 80, 60)),
            "pain": rng.choice(["dull", "Sharp", "none at all", None], 60),
            "smokes": rng.random(60) < 0.4,
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, 60), "D"),
            "label": rng.choice(["ill", "well"], 60),
        }
    )


def save(frame, name="t.csv", **options):
    frame.to_csv(name, index=False, **options)
    return name


def roles(dataset):
    return {column.name: (column.kind, column.role) for column in dataset.manifest.table}


def arff(frame):
    kinds = ["string", "numeric", "{dull,Sharp,'none at all'}", "{True,False}"]
    kinds += ['date "yyyy-MM-dd"', "{ill,well}"]
    head = "".join(f"@attribute {n} {k}\n" for n, k in zip(frame, kinds, strict=True))
    rows = frame.to_csv(header=False, index=False, na_rep="?").replace(
        "none at all", "'none at all'"
    )
    return f"% a comment\n@relation t\n{head}@data\n{rows}"


FORMS = {
    "marks.csv": lambda f, p: save(f, p, na_rep="?", date_format="%d/%m/%Y"),
    "german.csv": lambda f, p: save(f, p, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "american.csv": lambda f, p: save(f, p, na_rep="NA", date_format="%m/%d/%y"),
    "words.csv": lambda f, p: save(
        f.assign(smokes=np.where(f.smokes, "Yes", "no"), pain=f.pain.str.upper()), p
    ),
    "t.xlsx": lambda f, p: f.to_excel(p, index=False),
    "t.parquet": lambda f, p: f.set_index("id").to_parquet(p),
    "t.jsonl": lambda f, p: f.to_json(p, orient="records", lines=True, date_format="iso"),
    "t.json": lambda f, p: f.to_json(p, orient="records", indent=2, date_format="iso"),
    "t.arff": lambda f, p: Path(p).write_text(arff(f)),
}


@pytest.mark.parametrize("file", FORMS)
def test_a_mixed_table_is_read_whole_and_alike_in_every_format(add, clinic, file):
    clean = add(f"a={save(clinic)}")
    assert roles(clean) == {
        "id": ("number", "id"),
        "age": ("number", "feature"),
        "pain": ("category", "feature"),
        "smokes": ("boolean", "feature"),
        "seen": ("date", "feature"),
        "label": ("category", "label"),
    }
    assert np.array_equal(clean.inputs[:, 0], clinic.age, equal_nan=True)
    assert [c.blanks for c in clean.manifest.table[1:3]] == list(clinic.isna().sum()[1:3])
    FORMS[file](clinic, file)
    other = add(f"a={file}")
    assert other.manifest.fingerprint == clean.manifest.fingerprint
    assert other.ids == clean.ids == list(clinic.id)


def test_a_long_file_is_read_in_runs_to_the_same_table(add, clinic, monkeypatch):
    long = clinic.sample(90_000, replace=True, random_state=0).assign(id=range(90_000))
    long["dose"], long["ward"] = np.resize([1, 200, 7], len(long)).astype(object), "3"
    long.iloc[-3000:, -2:] = [2.5, "east"]
    whole = add(save(long))
    monkeypatch.setattr(compact, "RUN_BYTES", 1)
    assert add("t.csv", kind=["ward=category"]).manifest.columns[-2:] == ["dose", "ward"]
    assert add("t.csv").manifest.fingerprint == whole.manifest.fingerprint
    assert np.array_equal(whole.inputs[:, 4], long.dose.astype("f4"))


def test_a_raw_file_is_encoded_as_the_stored_rows_and_keeps_its_ids(add, clinic):
    dataset = add(save(clinic))
    table = dataset.manifest.table
    encoder = Encoder.fit(dataset.inputs, table, np.arange(60))
    new = clinic[:2].assign(pain=["burning", clinic.pain[1]]).iloc[:, ::-1].drop(columns="label")
    rows, names, ids, _ = read_rows([parse_part(save(new, "new.csv"))], dataset.manifest)
    assert (names, ids) == (["0", "1"], list(clinic.id[:2]))
    assert np.array_equal(encoder.encode(rows), encoder.encode(new))
    assert np.array_equal(encoder.encode(rows)[1:], encoder.transform(dataset.inputs[1:2], table))


def test_a_site_may_lack_a_column(add, clinic):
    dataset = add(save(clinic), save(clinic.drop(columns=["pain", "label"]), "u.csv"))
    assert dataset.manifest.table[2].lacking == ["u"] and np.isnan(dataset.inputs[60:, 1]).all()
    assert "Domain 'u' has no value of 'pain'." in dataset.manifest.notes
    assert len(read_rows([parse_part("u.csv")], dataset.manifest).rows) == 60


def test_kinds_and_roles_can_be_overridden(add, clinic):
    table = clinic.assign(zip=[2134, 10115] * 30, code=np.arange(60) ** 2 % 61 + 0.5)
    found = roles(add(save(table), kind=["zip=category"], id="code", ignore=["seen"]))
    assert found["zip"] == ("category", "feature")
    assert [found[name][1] for name in ("code", "id", "seen")] == ["id", "ignored", "ignored"]


def test_columns_that_give_away_the_domain_or_the_label_are_named(add, clinic):
    table = clinic.assign(label_text=clinic.label + "ness", ward=clinic.label.str[0])
    manifest = add(save(table.assign(version=1.7)), save(table.assign(version=2), "u.csv")).manifest
    assert {"version", "label_text"} < manifest.set_aside.keys()
    assert "'ward' alone tells the label" in manifest.notes[0]


def test_a_table_of_words_alone(add, clinic):
    words = clinic[["pain", "smokes", "label"]].fillna("stage 2 or worse")
    assert add(save(words)).manifest.columns == ["pain", "smokes"]
    with pytest.raises(Invalid, match="`header=false`"):
        add(save(words, header=False))
    assert add("t.csv", label="3").manifest.rows == 60


@pytest.mark.parametrize("name", ["subject", "PatientID", "who", "recording"])
def test_a_column_that_looks_like_a_group_is_one_and_never_a_feature(add, clinic, name):
    person = np.arange(60) // 4
    cells = [f"s{p}_{i % 4}" for i, p in enumerate(person)] if name == "recording" else person + 1
    dataset = add(save(clinic.assign(label=person % 2, **{name: cells})))
    assert dataset.manifest.group_column == name and name not in dataset.manifest.columns
    assert (dataset.groups == person * 4).all() and repr(name) in dataset.manifest.notes[0]
    assert name in add("t.csv", keep=[name]).manifest.columns


def test_groups_reach_across_files_and_join_identical_rows(add, clinic):
    table = clinic.assign(ward=np.arange(60) % 20).drop(columns="id")
    table.iloc[1, :4] = table.iloc[0, :4]
    dataset = add(save(table[:40]), save(table[40:], "u.csv"), group="ward")
    assert dataset.groups.tolist() == [0, 0, *range(2, 20)] * 3
    assert (
        dataset.manifest.fingerprint != add("t.csv", "u.csv", ignore=["ward"]).manifest.fingerprint
    )


def test_rows_are_numbered_as_a_sheet_or_a_data_frame_has_them(add, clinic):
    table = clinic.astype(object)
    table.iloc[[0, 7]] = None
    table.to_excel("t.xlsx", index=False, startrow=2)
    Path(save(table)).write_text(Path("t.csv").read_text().replace("ill\n", "ill\n\n"))
    expected = list(pd.read_csv("t.csv").dropna(how="all").index)
    for file in ("t.csv", "t.xlsx"):
        dataset = add(file)
        assert dataset.file_rows.tolist() == expected == [*range(1, 7), *range(8, 60)]
        assert read_rows([parse_part(file)], dataset.manifest).names == [*map(str, expected)]


def test_repeated_names_and_lists_of_numbers_become_columns(add, clinic):
    table = pd.concat([clinic.age, clinic.age * 2, clinic.label], axis=1)
    assert add(save(table)).manifest.columns == ["age", "age.1"]
    rows = [{"v": [i, 0.5], "at": {"x": i % 3}, "tags": [1] * i, "label": i % 2} for i in (4, 1, 2)]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    manifest = add("t.jsonl").manifest
    assert manifest.columns == ["v.0", "v.1", "at.x"] and "tags" in manifest.set_aside


@pytest.mark.parametrize(
    ("change", "options", "field", "message"),
    [
        (
            {"seen": ["01/02/2024", "03/02/2024"] * 30},
            {},
            "dates",
            "line 2, column 'seen' .* --dates=day-first",
        ),
        ({"seen": ["13/01/2024", "01/13/2024"] * 30}, {}, "file", "two orders"),
        ({}, {"sheet": "one"}, "sheet", "--sheet does not apply"),
        ({}, {"layout": "classes"}, "layout", "does not apply"),
        ({}, {"kind": ["pain=number"]}, "kind", "which is not a number"),
        ({}, {"group": "pian"}, "group", "did you mean 'pain'"),
        ({}, {"label": "pain", "ignore": ["pain"]}, "ignore", "both name 'pain'"),
    ],
)
def test_an_error_names_the_option_at_fault(add, clinic, change, options, field, message):
    with pytest.raises(Invalid) as error:
        add(save(clinic.assign(**change)), **options)
    assert error.value.problems[0]["field"] == field and "--" not in str(error.value)
    error.match(message.split(" --")[0].removeprefix("--sheet "))
    assert message.rpartition(" .* ")[2] in as_flags(str(error.value))


@pytest.mark.parametrize("order", [["dose", "age", "outcome"], ["dose", "outcome", "age"]])
def test_a_label_is_asked_for_where_two_readings_fit(add, clinic, order):
    table = clinic.assign(dose=np.arange(60) % 7 / 3, outcome=clinic.smokes * 1)[order]
    parts = save(table), save(table.drop(columns="age"), "u.csv")
    with pytest.raises(Invalid, match="`label`"):
        add(*parts)
    assert add(*parts, label="outcome").manifest.table[order.index("age")].lacking == ["u"]


def test_an_option_that_cannot_apply_to_new_rows_is_refused(add, clinic):
    manifest = add(save(clinic)).manifest
    with pytest.raises(Invalid, match="`keep` does not apply"):
        read_rows([parse_part("t.csv")], manifest, ReadOptions(keep=["id"]))


@pytest.mark.parametrize(
    ("files", "options", "rows", "features", "domains"),
    [
        ("heart.csv", {"label": "num", "domain_column": "dataset"}, 920, 13, 4),
        ("adult.csv", {"label": "15", "domain_column": "10"}, 32_561, 13, 2),
        ("penguins.csv", {"label": "species", "domain_column": "island"}, 344, 5, 3),
        ("parkinsons.csv", {"label": "status", "group": "name"}, 195, 22, 1),
        ("winequality-red.csv winequality-white.csv", {"label": "12"}, 6497, 11, 2),
        ("defects", {"label": "bug"}, 4297, 20, 8),
        ("gas", {}, 3633, 128, 5),
        ("landmine.mat", {}, 14_820, 9, 29),
    ],
)
def test_the_public_tables_load(add, benchmark_data, files, options, rows, features, domains):
    dataset = add(*(str(benchmark_data / "tables" / file) for file in files.split()), **options)
    assert (*dataset.inputs.shape, len(dataset.domains)) == (rows, features, domains)
    assert "group" not in options or len(set(dataset.groups)) == 32
