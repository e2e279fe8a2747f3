import numpy as np
import pandas as pd
import pytest

from sweepd_spaces.schema import Column
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.inputs import coded_rows
from sweepd_trainers.profiler import profile

TABLE = [
    Column(name="id", kind="text", role="id"),
    Column(name="age"),
    Column(name="pain", kind="category"),
    Column(name="smokes", kind="boolean"),
    Column(name="seen", kind="date"),
]
TRAIN, TARGET = np.arange(120), np.arange(120, 200)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": np.where(rng.random(200) < 0.1, np.nan, rng.integers(20, 80, 200)),
            "pain": rng.choice(["Sharp", "dull", "none", None], 200),
            "smokes": rng.random(200) < 0.3,
            "seen": pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 900, 200), "D"),
        }
    )


def fit(frame, table=TABLE, **sides):
    stored = coded_rows(frame, frame.shape[1], table)
    encoder = Encoder.fit(stored.x, stored.table, TRAIN, **sides)
    return encoder, encoder.transform(stored.x, stored.table)


def test_complete_numbers_pass_through_and_a_later_blank_gets_the_mean():
    x = np.random.default_rng(0).normal(size=(200, 3)).astype("f4")
    encoder = Encoder.fit(x, [], TRAIN)
    assert encoder.transform(x) is x and encoder.width == 3
    assert encoder.encode([[1, None, 3]])[0] == pytest.approx([1, x[TRAIN, 1].mean(), 3])


def test_raw_rows_in_any_form_are_encoded_alike_after_a_trip_through_json(frame):
    encoder, x = fit(frame)
    assert x.dtype == np.float32 and np.isfinite(x).all() and x.shape == (200, encoder.width)
    loaded = Encoder.model_validate_json(encoder.model_dump_json())
    text = frame.assign(seen=frame.seen.dt.strftime("%d %b %Y"), pain=frame.pain.str.upper())
    text = text.assign(smokes=np.where(frame.smokes, "yes", "No")).astype(object).fillna("?")
    for rows in (
        frame.iloc[:, ::-1].rename(columns=str.title).assign(extra=1),
        frame.astype({"pain": "category"}),
        text.to_dict("records"),
        text.to_numpy().tolist(),
    ):
        assert np.array_equal(loaded.encode(rows), x)
    assert np.array_equal(loaded.encode(frame[7:8]), x[7:8])


def test_rows_that_the_trainer_may_not_see_change_nothing(frame):
    changed = frame.copy()
    changed.loc[120:, ["age", "pain", "seen"]] = [np.nan, "Aching", pd.Timestamp("1999-01-01")]
    (encoder, x), (other, y) = fit(frame), fit(changed)
    assert encoder == other and np.array_equal(x[TRAIN], y[TRAIN]) and np.isfinite(y).all()
    assert "aching" not in other.model_dump_json().lower()


@pytest.mark.parametrize("column", ["age", "pain", "smokes", "seen"])
def test_a_column_that_a_site_lacks_is_no_shift(frame, column):
    frame[column] = frame[column].astype(object)
    target_lacks, source_lacks = frame.copy(), frame.copy()
    target_lacks.loc[120:, column] = None
    source_lacks.loc[:59, column] = None
    without = [c for c in TABLE if c.name != column]
    expected = fit(frame.drop(columns=column), without, target=TARGET)[1]
    assert np.array_equal(fit(target_lacks, target=TARGET)[1], expected)
    x = fit(source_lacks, domain=TRAIN // 60, target=TARGET)[1]
    assert (np.abs(x[:60].mean(axis=0) - x[60:].mean(axis=0)) < 0.4).all()


def test_many_categories_stay_few_columns():
    codes = np.random.default_rng(0).zipf(1.3, 200).astype(str)
    encoder, x = fit(pd.DataFrame({"zip": codes}), [Column(name="zip", kind="category")])
    assert 2 < encoder.width < 15 < len(set(codes))
    assert np.array_equal(x[:, 0], codes == "1") and not encoder.encode([["new"]]).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": "old"}, "row 0, column 'age' .* is 'old', which is not a number"),
        ({"smokes": "often"}, "not true or false"),
        ({"seen": "01/02/2024"}, "its day or its month first"),
        ({"seen": "2024-13-45"}, "not a date"),
    ],
)
def test_a_bad_value_is_named(frame, change, message):
    with pytest.raises(ValueError, match=message):
        fit(frame)[0].encode([frame.iloc[0].to_dict() | change])


def test_a_profile_describes_the_encoded_rows_that_a_trainer_sees(frame):
    x = np.random.default_rng(0).poisson(0.05, (300, 50)).astype("f4")
    x[200:] = -0.5
    found = profile(x, TRAIN, TARGET, classes=2)
    assert found.counts and found.zeros > 0.9 and (found.rows, found.target_rows) == (120, 80)
    stored = coded_rows(frame, 4, TABLE)
    encoder = fit(frame)[0]
    found = profile(stored.x, TRAIN, classes=2, encoder=encoder, table=stored.table)
    assert found.shape == (encoder.width,) and not found.counts
