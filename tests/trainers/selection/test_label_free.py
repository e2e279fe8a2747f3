import subprocess
import sys
from uuid import uuid4

import numpy as np
import pytest

from sweepd.search.study import Outcome, Study
from sweepd_spaces import DataProfile, Range, catalog
from sweepd_spaces.metrics import METRICS
from sweepd_spaces.space_check import build_space
from sweepd_trainers.adaptation import sample, wide_vote
from sweepd_trainers.cache import Cache
from sweepd_trainers.contract import Context, TrainingData
from sweepd_trainers.problem import LearningProblem, Part, RowSet
from sweepd_trainers.trial import TrialRun

SHALLOW = ["mtuda-rls", "mtuda-svm", "nearest-neighbor", "sa", "jda", "jgsa", "arrls", "arsvm"]


class Pair:
    """A source and a target. The target's labels only ever judge the choice."""

    metric = "accuracy"

    def __init__(self, source, labels, target, truth, trainer="mtuda-rls", context=None, **fixed):
        inputs = np.concatenate([source, target])
        images = inputs.ndim > 2
        n, m, classes, key = len(source), len(target), int(labels.max()) + 1, uuid4().hex
        rows = np.arange(n, n + m)
        train = RowSet(np.arange(n), np.zeros(n, int), labels)
        part = Part(("target",), train, None, RowSet(rows, np.zeros(m, int)), rows)
        inputs = inputs if images else inputs.astype(np.float32)
        self.problem = LearningProblem(key, key, inputs, tuple(range(classes)), (part,))
        self.profile = DataProfile(
            kind="images" if images else "features",
            shape=inputs.shape[1:],
            classes=classes,
            rows=n,
            target_rows=m,
        )
        self.declaration, self.fixed, self.truth = catalog.find(trainer), fixed, truth
        self.context = context or Context()

    def run(self, **params):
        """The label-free score, and the accuracy."""
        given, defaults = (
            self.declaration.params.resolve(self.fixed | values, self.profile)
            for values in (params, {})
        )
        trial = TrialRun(
            self.declaration,
            given,
            self.problem,
            "label-free",
            metrics=[self.metric],
            defaults=defaults,
            context=self.context,
        )
        return trial.run()["label_free_score"], (
            trial.outputs().test.predicted == self.truth
        ).mean()

    def search(self, trials, dimensions=None):
        """The accuracy of the defaults, and of the trial with the highest score."""
        space = build_space(self.declaration.params, self.fixed, dimensions, data=self.profile)
        study, results = Study(space, "tpe", first=[space.defaults()]), []
        for _ in range(trials):
            config = study.ask()
            results.append(self.run(**config))
            study.tell(Outcome(config, [results[-1][0]]))
        return results[0][1], max(results, key=lambda result: result[0])[1]


def blobs(features=4, target_shares=(1 / 3,) * 3, rows=150, apart=4.0):
    rng = np.random.default_rng(0)
    centres = apart / 2**0.5 * np.linalg.qr(rng.normal(size=(features, 3)))[0].T
    labels, truth = np.arange(rows) % 3, rng.choice(3, rows, p=target_shares)
    source, target = (centres[y] + rng.normal(size=(rows, features)) for y in (labels, truth))
    return source, labels, target, truth


@pytest.mark.parametrize("trainer", SHALLOW)
def test_a_harmful_preprocessing_scores_less(trainer):
    source, labels, target, truth = blobs()
    pair = Pair(source, labels, target * [1, 3, 1, 0.5] + [9, -9, 0, 4], truth, trainer)
    (gain, usual), (score, accuracy) = pair.run(), pair.run(preprocess="none")
    assert accuracy < usual - 0.03
    assert 0.1 < gain > score + 0.03


def test_scores_compare_across_trainers_and_logistic_regression_scores_zero():
    source, labels, target, truth = blobs()
    rows = source, labels, target * [1, 3, 1, 0.5] + [9, -9, 0, 4], truth
    (zero, plain), *others = (Pair(*rows, name).run() for name in ("logistic", "committee", "jda"))
    assert zero == 0
    for score, accuracy in others:
        assert score == pytest.approx(accuracy - plain, abs=0.12)
    assert Pair(*rows, "sa").run(adapt="never") == Pair(*rows, "arrls").run(adapt="never")


@pytest.mark.parametrize("metric", METRICS)
def test_the_score_follows_the_metric_and_more_is_better(metric):
    source, labels, target, truth = blobs()
    pair = Pair(source, labels, target * [1, 3, 1, 0.5] + [9, -9, 0, 4], truth)
    pair.metric = metric
    assert pair.run()[0] > max(0, pair.run(preprocess="none", gamma_d=0.0)[0])


def test_a_search_keeps_clear_of_adapting_where_the_class_shares_differ():
    pair = Pair(*blobs(target_shares=(0.75, 0.2, 0.05)))
    assert min(pair.search(15)) > max(pair.run(adapt="always")[1] + 0.05, 0.92)


def test_a_search_helps_where_wide_rows_change_their_units():
    source, labels, target, truth = blobs(features=240, apart=6)
    rng = np.random.default_rng(1)
    target = target * np.exp(rng.normal(size=240)) + 3 * rng.normal(size=240)
    defaults, chosen = Pair(source, labels, target, truth).search(20)
    assert chosen > defaults + 0.05


def test_wild_ranges_do_not_undo_a_large_shift_that_the_defaults_bridge():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 100)
    source, target = (
        np.array(centres)[y] + 0.5 * rng.normal(size=(200, 2))
        for centres in ([(0, 2), (2, 0)], [(-1, -1), (2, 0)])
    )
    wild = {f"gamma_{letter}": Range(low=1e-4, high=1e4, log=True) for letter in "aidm"}
    defaults, chosen = Pair(source, y, target, y).search(40, wild)
    assert defaults > 0.95
    assert chosen >= defaults - 0.01


@pytest.mark.parametrize("features", [4, 240])
@pytest.mark.parametrize("most", [2500, 100])
def test_the_score_does_not_depend_on_the_order_of_rows(features, most, monkeypatch):
    monkeypatch.setattr(sample, "ROWS", most)
    source, labels, target, truth = blobs(features, apart=3)
    i, j = np.argsort(labels), np.argsort(truth)
    shuffled = Pair(source, labels, target, truth).run(gamma_i=0.1, neighbors=3)
    by_class = Pair(source[i], labels[i], target[j], truth[j]).run(gamma_i=0.1, neighbors=3)
    assert shuffled == pytest.approx(by_class, abs=1e-4)


def test_the_score_does_not_depend_on_earlier_trials():
    fresh, used = Pair(*blobs(240)), Pair(*blobs(240))
    used.run(), used.run(preprocess="standardize-l2", kernel_width=0.7)
    assert fresh.run(gamma_d=10) == used.run(gamma_d=10)


def test_the_committee_is_fitted_once_even_if_the_cache_holds_nothing(monkeypatch):
    calls, vote = [], wide_vote.vote
    monkeypatch.setattr(wide_vote, "vote", lambda *given: calls.append(1) or vote(*given))
    pair = Pair(*blobs(240, apart=7), context=Context(cache=Cache(limit=0)))
    pair.run(), pair.run(gamma_d=10), pair.run(gamma_d=0.1)
    assert len(calls) == 1


AWKWARD = {
    "a class missing from the target": lambda s, y, t: (s, y, t[t[:, 0] > 1]),
    "a class missing from the source": lambda s, y, t: (s[y != 1], y[y != 1], t),
    "repeated rows": lambda s, y, t: (s[np.arange(90) % 6], y[:90], t[np.arange(90) % 2]),
    "constant columns": lambda s, y, t: (s * (s[0] > 0), y, t * (t[0] > 0)),
    "nothing but zeros": lambda s, y, t: (0 * s, y, 0 * t),
    "counts and empty rows": lambda s, y, t: ((s > 2) * 1, y, (t > 2) * 1),
    "one row a class": lambda s, y, t: (s[:3], y[:3], t[:3]),
    "one target row": lambda s, y, t: (s, y, t[:1]),
    "huge values": lambda s, y, t: (s * 1e15, y, t * 1e15),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("features", [3, 240])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gets_a_finite_score(case, features):
    source, labels, target = AWKWARD[case](*blobs(features, rows=90)[:3])
    pair = Pair(source, labels, target, 0)
    assert -1 <= pair.run(gamma_d=10, preprocess="none")[0] <= 1
    assert -1 <= pair.run()[0] <= Pair(source, labels, target, 0, "committee").run()[0] + 0.02


def images(rows=90):
    source, labels, target, truth = blobs(8 * 8 * 3, rows=rows, apart=12)
    source, target = (
        (128 + 30 * x).clip(0, 255).astype(np.uint8).reshape(-1, 8, 8, 3) for x in (source, target)
    )
    return source[10:], labels[10:], target, truth


@pytest.mark.parametrize("most", [2500, 60])
def test_small_images_are_judged_by_their_pixels(most, monkeypatch):
    monkeypatch.setattr(sample, "ROWS", most)
    score, accuracy = Pair(*images()).run(gamma_i=1e4, gamma_d=0.0, neighbors=80)
    assert accuracy < 0.7
    assert score < -0.1


def test_a_network_on_images_is_judged_by_its_default_features():
    pair = Pair(*images(), "rtn", epochs=3)
    assert -1 < pair.run(entropy_weight=0.0, epochs=1)[0] < pair.run()[0] < 1


def test_a_sample_is_bounded_and_keeps_a_rare_class():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(100_000, 3)).astype(np.float32), np.arange(100_000) // 99_997
    kept, rows = sample.sample(TrainingData(x, y, 0 * y, x + 1))
    assert np.bincount(kept.y).tolist() == [sample.ROWS - 1, 3]
    assert np.array_equal(kept.target, x[rows] + 1)
    assert len(set(rows)) == sample.ROWS


def test_it_imports_neither_torch_nor_scikit_learn():
    code = "import sys, sweepd_trainers.selection.label_free; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, check=True, text=True
    )
    assert not {"torch", "sklearn"} & set(loaded.stdout.split())
