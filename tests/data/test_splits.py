import tracemalloc

import numpy as np
import pandas as pd
import pytest

from sweepd.data.splits import pairs, sampling
from sweepd.data.splits.splits import Splits, infer_family, make_splits
from sweepd.spec.data import DataSpec
from sweepd_spaces.strict import FieldError
from sweepd_trainers.evaluation import evaluate

SORTED = np.repeat([0.0, 1, 2], [100, 60, 40])
NONE = np.full(200, np.nan)
FEW = np.where(np.arange(200) % 20, np.nan, SORTED)


def adapt(dataset, selection=None, **spec):
    spec = DataSpec(dataset="d", **{"folds": 1} | spec)
    return make_splits(dataset, spec, "adaptation", selection)


def multitask(dataset, selection=None, **spec):
    spec = DataSpec(dataset="d", **{"folds": 1} | spec)
    return make_splits(dataset, spec, "multitask", selection)


def score(planned, predictions):
    return evaluate(planned.outputs_of(predictions), planned.truth())


def table(planned, predictions):
    return list(planned.prediction_table(planned.outputs_of(predictions))[1])


def sides(planned):
    part = planned.problem.parts[0]
    return [rows.index for rows in (part.train, part.scored, part.test) if rows]


def sizes(planned):
    return [len(side) for side in sides(planned)]


def perfect(planned):
    return np.array([planned.problem.classes.index(y or 0) for y in planned.test_labels()])


@pytest.mark.parametrize(
    ("target", "spec", "selection", "expected", "seen"),
    [
        ({"target": SORTED}, {}, "label-free", [200, 200], 200),
        ({"target": NONE}, {"train_size": 50}, "label-free", [50, 200], 200),
        ({"target": FEW}, {}, "validation", [200, 10, 190], 200),
        ({"target": SORTED}, {"validation_size": 0.1}, "validation", [200, 20, 180], 200),
        ({"target": NONE, "target__val": SORTED[::10]}, {}, "validation", [200, 20, 200], 220),
        ({"target": NONE, "target__test": SORTED[::4]}, {}, "label-free", [200, 50], 200),
        ({"target": SORTED[::10], "target__test": NONE}, {}, "validation", [200, 20, 200], 220),
    ],
)
def test_adaptation_takes_the_honest_rule_that_the_data_allows(
    add_arrays, target, spec, selection, expected, seen
):
    planned = adapt(add_arrays(source=SORTED, **target), **spec)
    assert (planned.selection, sizes(planned), planned.tasks) == (selection, expected, ("target",))
    assert planned.profile.target_rows == seen and planned.problem.parts[0].test.y is None
    assert len(np.unique(np.concatenate(sides(planned)))) == sum(expected)


@pytest.mark.parametrize("selection", ["label-free", "validation"])
def test_target_labels_cannot_reach_the_problem(add_arrays, selection):
    targets = [SORTED, np.random.default_rng(0).permutation(SORTED), SORTED * 5 - 7, NONE]
    plans = [adapt(add_arrays(source=SORTED, target=y), selection) for y in targets]
    assert len({(p.problem.key, p.problem.inputs_key, p.profile) for p in plans}) == 1
    assert selection == "label-free" or "held out of the source" in plans[0].description
    assert score(plans[-1], np.zeros(200, int)) is None


def test_test_labels_cannot_reach_a_multitask_problem(add_arrays):
    keys = {multitask(add_arrays(a=SORTED, a__test=y)).problem.key for y in (SORTED, SORTED[::-1])}
    assert len(keys) == 1


@pytest.mark.parametrize("names", [[1, 2, 3], [-1, 1, 70], ["zebra", "ant", "moth"]])
def test_the_spelling_of_labels_changes_only_the_predictions_spelling(add_arrays, names):
    plain = multitask(add_arrays(a=SORTED))
    named = multitask(add_arrays(a=np.array(names)[SORTED.astype(int)]))
    assert all(map(np.array_equal, sides(plain), sides(named)))
    assert np.array_equal(plain.problem.parts[0].train.y, named.problem.parts[0].train.y)
    assert table(named, perfect(plain)) == [
        ("a", row, names[int(SORTED[row])]) for row in sides(plain)[2]
    ]


def test_a_score_is_the_mean_over_tasks_and_an_unseen_class_is_wrong(add_arrays):
    dataset = add_arrays(a=SORTED[:160], b=SORTED, c=NONE)
    planned = adapt(dataset, pairs="all")
    assert planned.tasks == ("a->b", "a->c", "b->a", "b->c")
    found = score(planned, np.zeros(760, int))
    assert (found["accuracy"], found["per_task"]) == (0.5625, {"a->b": 0.5, "b->a": 0.625})
    one = adapt(dataset, "oracle", source="a", target="b")
    assert one.problem.classes == (0, 1)
    assert score(one, SORTED.clip(0, 1).astype(int))["accuracy"] == 0.8


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, [120, 40, 40]),
        ({"train_size": 0.05}, [10, 20, 170]),
        ({"train_size": 50, "validation_size": 30}, [50, 30, 120]),
        ({"train_size": 0.9}, [180, 10, 10]),
    ],
)
def test_our_splits_of_sorted_rows_are_stratified(add_arrays, spec, expected):
    planned = multitask(add_arrays(a=SORTED), **spec)
    assert sizes(planned) == expected
    for side in sides(planned):
        counts = np.bincount(SORTED[side].astype(int))
        assert np.abs(counts - len(side) * np.array([0.5, 0.3, 0.2])).max() <= 1
        assert (np.diff(side) > 0).all()


def test_given_splits_are_kept_and_unlabelled_domains_are_only_predicted(add_arrays):
    dataset = add_arrays(a__train=SORTED, a__val=SORTED[::5], a__test=SORTED[::2], b=NONE)
    small, large = (multitask(dataset, train_size=size) for size in (30, 200))
    assert sizes(small) == [30, 40, 300] and np.isin(sides(small)[0], sides(large)[0]).all()
    assert small.tasks == ("a", "b") and small.description.endswith("labels: b.")
    assert np.array_equal(*sides(multitask(dataset, "oracle", tasks=["a"]))[1:])


@pytest.mark.parametrize("seed", range(5))
def test_duplicates_never_straddle_a_split_even_across_domains(add_arrays, seed):
    rng = np.random.default_rng(seed)
    x, picks = rng.normal(size=(200, 3)), rng.integers(0, 200, (2, 300))
    dataset = add_arrays(source=(x[picks[0]], SORTED[picks[0]]), target=(x[picks[1]], picks[1] % 3))
    held = [
        sides(multitask(dataset, seed=seed)),
        sides(adapt(dataset, "validation", seed=seed))[:2],
        sides(adapt(dataset, validation_size=40, seed=seed))[1:],
    ]
    for division in held:
        distinct = [{row.tobytes() for row in dataset.inputs[side]} for side in division]
        assert all(distinct) and len(set.union(*distinct)) == sum(map(len, distinct))
    assert sum(map(len, held[0])) == 600


def test_random_task_labels_change_only_the_training_tasks(add_arrays):
    dataset = add_arrays(a=SORTED, b=SORTED)
    given, random = (
        multitask(dataset, task_labels=t).problem.parts[0] for t in ("given", "random")
    )
    assert 0.3 < (given.train.task == random.train.task).mean() < 0.7
    assert np.array_equal(given.train.y, random.train.y)
    assert np.array_equal(given.test.task, random.test.task)


def test_only_like_experiments_share_a_comparison_key(add_arrays):
    dataset = add_arrays(a=SORTED, b=SORTED)
    specs = [{}, {"seed": 1}, {"train_size": 9}, {"tasks": ["a"]}, {"task_labels": "random"}]
    plans = [multitask(dataset, **spec) for spec in specs] + [multitask(dataset, "oracle")]
    plans += [adapt(dataset, rule, source="a") for rule in ("label-free", "oracle", "validation")]
    plans.append(adapt(add_arrays(a=SORTED, b=SORTED[::-1]), source="a"))
    assert len({planned.comparison_key for planned in plans}) == len(plans)
    assert multitask(dataset, tasks=["b", "a"]).comparison_key == plans[0].comparison_key


@pytest.mark.parametrize(
    ("divide", "selection", "spec", "field", "message"),
    [
        (adapt, None, {"source": "new"}, "data.target", "amazon, dslr, new"),
        (adapt, None, {"source": ["dslr", "amazn"]}, "data.source", "did you mean 'amazon'"),
        (adapt, None, {"source": "new", "target": "dslr"}, "data.source", "no labelled"),
        (adapt, None, {"source": "dslr", "target": "dslr"}, "data.target", "another domain"),
        (adapt, None, {"source": "dslr", "pairs": "all"}, "data.pairs", "either"),
        (adapt, None, {"tasks": ["dslr"]}, "data.tasks", "multi-task"),
        (adapt, "oracle", {"pairs": "all"}, "selection", "'new' has none"),
        (adapt, "oracle", {"pairs": "all", "validation_size": 5}, "data.validation_size", "no val"),
        (adapt, None, {"pairs": "all", "validation_size": 1.0}, "data.validation_size", "fewer"),
        (adapt, None, {"source": ["dslr", "dslr"]}, "data.source", "twice"),
        (adapt, "label-free", {"folds": 3}, "data.folds", "no validation rows"),
        (multitask, None, {"folds": 3, "validation_size": 9}, "data.folds", "every row"),
        (multitask, None, {"folds": 20, "train_size": 5}, "data.folds", "too few for 20"),
        (multitask, "label-free", {}, "selection", "for adaptation"),
        (multitask, None, {"source": "dslr"}, "data.source", "for adaptation"),
        (multitask, None, {"tasks": ["new"]}, "data.tasks", "no labelled"),
        (multitask, None, {"train_size": 201}, "data.train_size", "only 200"),
        (multitask, None, {"train_size": 1.0}, "data.train_size", "too few"),
        (multitask, None, {"train_size": 2.5}, "data.train_size", "whole number"),
    ],
)
def test_a_spec_that_cannot_be_met_names_its_field(
    add_arrays, divide, selection, spec, field, message
):
    dataset = add_arrays(amazon=SORTED, dslr=SORTED, new=NONE)
    with pytest.raises(FieldError, match=message) as error:
        divide(dataset, selection, **spec)
    assert error.value.field == field


def test_a_size_written_as_text_reads_as_the_number():
    assert [repr(DataSpec(dataset="d", train_size=t).train_size) for t in ("1.0", "1")] == [
        "1.0",
        "1",
    ]


@pytest.mark.parametrize(
    ("domains", "spec", "family"),
    [
        ({"a": SORTED, "b": SORTED}, {}, "multitask"),
        ({"a": SORTED, "b": SORTED}, {"target": "b"}, "adaptation"),
        ({"source": SORTED, "target": SORTED}, {}, "adaptation"),
        ({"a": SORTED, "b": SORTED, "c": FEW}, {}, "adaptation"),
        ({"a": SORTED, "b": NONE}, {"tasks": ["a", "b"]}, "multitask"),
        ({"a": SORTED, "b": NONE, "c": NONE}, {}, "multitask"),
        ({"a": SORTED, "a__test": NONE, "b": SORTED}, {}, "multitask"),
    ],
)
def test_the_family_follows_the_spec_and_then_the_labels(add_arrays, domains, spec, family):
    dataset, spec = add_arrays(**domains), DataSpec(dataset="d", **spec)
    assert infer_family(dataset, spec) == family
    assert (make_splits(dataset, spec, "any").profile.target_rows > 0) == (family == "adaptation")


def test_several_sources_train_together(add_arrays):
    dataset = add_arrays(a=SORTED, b=SORTED[50:], c=SORTED, new=NONE)
    listed = adapt(dataset, source=["b", "a"], target="c")
    assert np.bincount(listed.problem.parts[0].source).tolist() == [200, 150]
    assert listed.description.endswith("the source is a, b.")
    assert adapt(dataset, target="c").comparison_key == listed.comparison_key
    assert (adapt(dataset).tasks, sizes(adapt(dataset, train_size=30))) == (("new",), [90, 200])
    assert sizes(adapt(dataset, "validation")) == [440, 110, 200]


def test_small_tables_get_folds_unless_a_protocol_is_given(add_arrays):
    def folds(dataset, **spec):
        return multitask(dataset, **{"folds": None} | spec).sizes.folds

    small = add_arrays(a=SORTED, b=SORTED)
    assert [folds(small, **spec) for spec in ({}, {"train_size": 50}, {"folds": 4})] == [3, 1, 4]
    assert [folds(add_arrays(a=np.tile(SORTED, n))) for n in (1, 9, 10)] == [5, 3, 1]
    assert folds(add_arrays(a=SORTED, a__val=SORTED)) == 1
    once, folded = multitask(small), multitask(small, folds=None)
    part = folded.problem.parts[0]
    assert np.array_equal(sides(once)[2], part.test.index)
    assert np.array_equal(part.train.index, np.union1d(*sides(once)[:2]))
    assert np.array_equal(part.train.index, part.scored.index)
    cells = pd.crosstab([part.scored.task, part.scored.y], part.folds)
    assert (cells.max(axis=1) - cells.min(axis=1)).max() <= 1
    assert folded.sizes.select_classes == {0: 160, 1: 96, 2: 64}


@pytest.mark.parametrize("folds", [1, None])
def test_tiny_tasks_train_and_stop_nothing(add_arrays, folds):
    dataset = add_arrays(one=SORTED[:1], two=SORTED[:2], alike=SORTED[:9], large=SORTED)
    planned = multitask(dataset, folds=folds)
    part = planned.problem.parts[0]
    assert np.bincount(part.train.task)[:2].tolist() == [1, 2] and 0 not in part.scored.task
    assert planned.description.endswith("too small to have test rows: one, two.")
    assert "one" not in planned.scored_tasks and "alike" in planned.scored_tasks
    assert list(score(planned, perfect(planned))["per_task"]) == ["alike", "large"]


@pytest.mark.parametrize(
    ("divide", "spec"),
    [
        (multitask, {"folds": 3, "task_labels": "random"}),
        (adapt, {"pairs": "all", "validation_size": 9}),
        (adapt, {"folds": 2}),
    ],
)
def test_stored_splits_outlast_a_change_of_the_splitter(add_arrays, monkeypatch, divide, spec):
    dataset = add_arrays(a=SORTED, b=SORTED[::-1], c=NONE)
    made = divide(dataset, **spec)
    monkeypatch.setattr(sampling.Divider, "_shuffled", lambda self, domain, rows: rows)
    monkeypatch.setattr(pairs, "deal", lambda *_: None)
    assert divide(dataset, **spec).comparison_key != made.comparison_key
    opened = Splits.from_bytes(made.to_bytes(), dataset)
    for name in ("comparison_key", "description", "tasks", "profile", "sizes", "selection"):
        assert getattr(opened, name) == getattr(made, name)
    with np.printoptions(threshold=10**6):
        assert repr((opened.problem, opened.truth())) == repr((made.problem, made.truth()))


def test_damaged_splits_and_those_of_other_rows_are_refused(add_arrays):
    dataset = add_arrays(a=SORTED)
    content = (made := multitask(dataset)).to_bytes()
    with pytest.raises(ValueError, match="other rows"):
        Splits.from_bytes(content, add_arrays(a=SORTED[::-1]))
    for at in range(len(content)):
        with pytest.raises(ValueError, match="damaged"):
            Splits.from_bytes(content[:at], dataset)
        try:
            flipped = content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :]
            opened = Splits.from_bytes(flipped, dataset)
        except ValueError:
            continue
        assert all(map(np.array_equal, sides(opened), sides(made)))


def test_the_rows_of_the_first_release_keep_their_comparison_keys(add_arrays):
    x = np.arange(400.0).reshape(2, 200, 1)
    dataset = add_arrays(a=(x[0], SORTED), b=(x[1], SORTED))
    made = [
        multitask(dataset),
        multitask(dataset, train_size=30, task_labels="random"),
        adapt(dataset, pairs="all", validation_size=9, train_size=0.5),
        adapt(dataset, "validation", source="a", train_size=0.5),
    ]
    assert [each.comparison_key[:8] for each in made] == [
        "e57866fd",
        "c12d44c9",
        "5ebd7b7b",
        "a153c355",
    ]


def test_many_pairs_take_memory_by_their_rows(add_arrays, monkeypatch):
    dataset = add_arrays(**{f"d{i}": SORTED for i in range(40)})
    tracemalloc.start()
    planned = adapt(dataset, pairs="all", validation_size=4)
    content, truth = planned.to_bytes(), planned.truth()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(planned.tasks), len(truth.row)) == (40 * 39, 40 * 196)
    assert peak < 5 * 2**20 and len(content) < 50_000  # a copy for each pair would be 15 MiB
    monkeypatch.setattr(pairs, "MAX_PAIRED_SCORES", 10**5)
    with pytest.raises(FieldError, match="the pairs hold over"):
        adapt(dataset, pairs="all")


@pytest.mark.parametrize("folds", [1, None])
@pytest.mark.parametrize("seed", range(3))
def test_a_group_stays_on_one_side_of_every_split(add, folds, seed):
    rng = np.random.default_rng(seed)
    patient, site = rng.integers(0, 30, 300), rng.choice(["north", "south"], 300)
    columns = {"patient": patient, "site": site, "x": rng.normal(size=300), "label": patient % 2}
    pd.DataFrame(columns).sort_values("site").to_csv("t.csv", index=False)
    dataset = add("t.csv", group="patient", domain_column="site")
    planned = multitask(dataset, folds=folds, seed=seed)
    part, patients = planned.problem.parts[0], pd.read_csv("t.csv").patient.to_numpy()
    held = sides(planned)
    if part.folds is not None:
        held = [*(part.scored.index[part.folds == k] for k in range(5)), part.test.index]
    each = [set(patients[dataset.file_rows[rows]]) for rows in held]
    assert all(each) and sum(map(len, each)) == len(set(patient))
    assert "No group of 'patient'" in planned.description
    assert "of the groups of 'patient' both" in adapt(dataset, target="north").description
