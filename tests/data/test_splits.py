import numpy as np
import pytest

from sweepd.data.splits.splits import plan
from sweepd.spec.data import DataSpec
from sweepd_spaces.strict import FieldError

SORTED = np.repeat([0.0, 1, 2], [100, 60, 40])
NONE = np.full(200, np.nan)
FEW = np.where(np.arange(200) % 20, np.nan, SORTED)


def adapt(dataset, selection=None, **spec):
    return plan(dataset, DataSpec(dataset="d", **spec), "adaptation", selection)


def multitask(dataset, selection=None, **spec):
    return plan(dataset, DataSpec(dataset="d", **spec), "multitask", selection)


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
    assert plans[-1].score(np.zeros(200, int)) is None


def test_test_labels_cannot_reach_a_multitask_problem(add_arrays):
    keys = {multitask(add_arrays(a=SORTED, a__test=y)).problem.key for y in (SORTED, SORTED[::-1])}
    assert len(keys) == 1


@pytest.mark.parametrize("names", [[1, 2, 3], [-1, 1, 70], ["zebra", "ant", "moth"]])
def test_the_spelling_of_labels_changes_only_the_predictions_spelling(add_arrays, names):
    plain = multitask(add_arrays(a=SORTED))
    named = multitask(add_arrays(a=np.array(names)[SORTED.astype(int)]))
    assert all(map(np.array_equal, sides(plain), sides(named)))
    assert np.array_equal(plain.problem.parts[0].train.y, named.problem.parts[0].train.y)
    assert list(named.prediction_rows(perfect(plain))) == [
        ("a", row, names[int(SORTED[row])]) for row in sides(plain)[2]
    ]


def test_a_score_is_the_mean_over_tasks_and_an_unseen_class_is_wrong(add_arrays):
    dataset = add_arrays(a=SORTED[:160], b=SORTED, c=NONE)
    planned = adapt(dataset, pairs="all")
    assert planned.tasks == ("a->b", "a->c", "b->a", "b->c")
    assert planned.score(np.zeros(760, int)) == {
        "accuracy": (0.5 + 0.625) / 2,
        "per_task": {"a->b": 0.5, "b->a": 0.625},
    }
    one = adapt(dataset, "oracle", source="a", target="b")
    assert one.problem.classes == (0, 1)
    assert one.score(SORTED.clip(0, 1).astype(int))["accuracy"] == 0.8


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
