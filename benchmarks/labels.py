"""What twenty target labels add to `auto`: chosen in one batch, chosen in four, or drawn at random.

    python -m benchmarks.labels [FAMILY ...] [--repeats 5] [--keep DIR]

Each pair is searched once by the service's own scheduler. With `--keep`, its trials' outputs are
stored there and are not computed again. In each repeat a random fifth of the rows cannot be asked.
"""

import argparse
import pickle
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.preprocessing import StandardScaler

from benchmarks.label_free.__main__ import GROUPS
from benchmarks.label_free.families import FAMILIES
from benchmarks.label_free.methods import uploaded
from sweepd.results import ranking
from sweepd.store.files import OUTPUTS
from sweepd_spaces.metrics import METRICS
from sweepd_trainers.active import estimate, questions
from sweepd_trainers.active.pair import fit_pair, heaviest
from sweepd_trainers.active.pool import Pool, TargetLabels
from sweepd_trainers.baselines.logistic import solve
from sweepd_trainers.calibration import softmax
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.metrics import Scorer
from sweepd_trainers.problem import LearningProblem


@dataclass
class Searched:
    problem: LearningProblem
    outputs: list
    scores: list
    groups: np.ndarray
    truth: np.ndarray
    """Of the test rows; -1 for a class that the source lacks."""

    @classmethod
    def of(cls, pair):
        with uploaded(pair) as (service, data):
            key = service.run(data=data, selection="label-free", baselines=False)
            files, splits = (
                service.files(key),
                service.files(key).read_splits(service.datasets, "pair"),
            )
            with service.database.read() as connection:
                entries = ranking.load(connection, service.experiment(key)).entries
            paths = {files.of_trial(e.model_trial.number, OUTPUTS): e.score for e in entries}
            kept = {path: score for path, score in paths.items() if path.exists()}
            problem, y = splits.problem, splits.truth().y
            return cls(
                replace(problem, inputs=np.array(problem.inputs)),
                [files.read_outputs(path) for path in kept],
                list(kept.values()),
                np.array(splits.dataset.groups),
                np.where(y < len(problem.classes), y, -1),
            )

    def __post_init__(self):
        part = self.problem.parts[0]
        given = self.problem.inputs, self.problem.table, part.train.index, part.source, part.target
        self.encoder = Encoder.fit(*given)

    def rows(self, index):
        return self.encoder.transform(self.problem.inputs[index], self.problem.table)

    def pool(self, asked):
        asked = np.sort(asked)
        index = self.problem.parts[0].test.index[asked]
        labels = TargetLabels(index, self.truth[asked], self.groups)
        return Pool(self.problem, 0, self.outputs, self.scores, labels)


def ask(searched, count, seed, batches):
    rng, asked = np.random.default_rng(seed), np.arange(0)
    allowed = rng.random(len(searched.truth)) < 0.8
    if not batches:
        return rng.permutation(np.flatnonzero(allowed))[:count]
    for _ in range(batches):
        more = questions.choose(searched.problem, [searched.pool(asked)], allowed, count // batches)
        asked = np.concatenate([asked, more])
    return asked


def repeat(searched, count, seed, metric, batches, refit=True):
    """The gain in the test score, and how the interval stands to the true accuracy."""
    pool, truth = searched.pool(ask(searched, count, seed, batches)), searched.truth
    free = np.zeros(len(pool.prior), bool)
    scorer = Scorer(searched.problem.classes, searched.problem.positive)
    members = heaviest(pool.weights(pool.likelihoods()), free)
    balanced = metric if METRICS[metric].balanced else None
    groups = searched.groups[pool.index]
    fit = fit_pair(pool, members, free, searched if refit else None, groups, balanced, scorer)
    (p, predicted), before = fit.held_out, searched.outputs[0].test
    right, confidence = predicted == truth, p[np.arange(len(p)), predicted]
    checked = estimate.Checked(confidence, pool.given, right[pool.given], pool.given)
    accuracy, low, high = estimate.accuracy([checked])
    theirs = score(searched, metric, before.predicted, before.scores)
    return {
        "before": theirs,
        "gain": score(searched, metric, predicted, p) - theirs,
        "covered": low - 1e-9 <= right.mean() <= high + 1e-9,
        "unasked covered": low <= right[pool.unknown].mean() <= high,
        "width": high - low,
        "error": abs(accuracy - right.mean()),
        "bias": accuracy - right.mean(),
    }


def usual(searched, count, seed, metric):
    """The gain of what a user would do instead: logistic regression on the source and on random
    target rows, which weigh half as much as it. Those rows are scored in five folds."""
    part, truth, classes = searched.problem.parts[0], searched.truth, searched.problem.classes
    source, target = searched.rows(part.train.index), searched.rows(part.test.index)
    source, target = map(StandardScaler().fit(source).transform, (source, target))
    asked = ask(searched, count, seed, batches=0)

    def fitted(rows):
        rows = rows[truth[rows] >= 0]
        weight = np.repeat([1, len(source) / 2 / max(len(rows), 1)], [len(source), len(rows)])
        x, y = np.vstack([source, target[rows]]), np.concatenate([part.train.y, truth[rows]])
        slopes, bias = solve(x, y, len(classes), weight)
        return softmax(target @ slopes + bias)

    p, before = fitted(asked), searched.outputs[0].test
    for fold in (asked[k::5] for k in range(5)):
        p[fold] = fitted(np.setdiff1d(asked, fold))[fold]
    ours = score(searched, metric, p.argmax(axis=1), p)
    return {"gain": ours - score(searched, metric, before.predicted, before.scores)}


def score(searched, metric, predicted, probabilities):
    scorer, truth = Scorer(searched.problem.classes, searched.problem.positive), searched.truth
    return scorer.by_task(metric, 0 * truth, truth, predicted, probabilities).get(0, 0)


WAYS = {
    "one batch": partial(repeat, batches=1),
    "four batches": partial(repeat, batches=4),
    "random": partial(repeat, batches=0),
    "`refit: false`": partial(repeat, batches=1, refit=False),
    "logistic": usual,
}


def searches(family, keep, every):
    pairs = list(FAMILIES[family]())
    step = every | 1 if len(pairs) > 20 else 1
    for i in range(0, len(pairs), step):
        file = keep and keep / f"{family}.{i}.pickle"
        if file and file.exists():
            yield Searched(*pickle.loads(file.read_bytes()))
            continue
        yield (found := Searched.of(pairs[i]))
        if file:
            file.write_bytes(pickle.dumps([getattr(found, n) for n in found.__dataclass_fields__]))


def line(name, pairs, means):
    """`means` holds each way's figures as fractions."""
    first = means["one batch"]
    gains = " | ".join(f"{100 * way['gain']:+.1f}" for way in means.values())
    covered = " / ".join(f"{100 * means[way]['covered']:.0f}" for way in list(means)[:3])
    return (
        f"| {name} | {pairs} | {100 * first['before']:.1f} | {gains} | {covered} "
        f"| {100 * first['unasked covered']:.0f} | {100 * first['width']:.0f} "
        f"| {100 * first['error']:.1f} ({100 * first['bias']:+.1f}) |"
    )


def averaged(figures):
    return {name: fmean(each[name] for each in figures) for name in figures[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join([*GROUPS, *FAMILIES])}")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--metric", choices=METRICS, default="accuracy", help="to report")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--every", type=int, default=1, help="thins families of over 20 pairs")
    args = parser.parse_args()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    ending = "Covered, % | On unasked rows | Width | Error (bias)"
    print(f"| Family | Pairs | No label | {' | '.join(WAYS)} | {ending} |")
    print("|---" * (len(WAYS) + 7) + "|")
    families, total = defaultdict(list), 0
    for family in (f for name in args.families or FAMILIES for f in GROUPS.get(name, [name])):
        found, pairs = defaultdict(list), 0
        for searched in searches(family, args.keep, args.every):
            pairs += 1
            for way, how in WAYS.items():
                for seed in range(args.repeats):
                    found[way].append(how(searched, args.count, seed, args.metric))
        if args.repeats:
            for way in WAYS:
                families[way].append(averaged(found[way]))
            print(line(family, pairs, {way: families[way][-1] for way in WAYS}), flush=True)
        total += pairs
    if args.repeats:
        print(line("Mean of families", total, {way: averaged(families[way]) for way in WAYS}))


if __name__ == "__main__":
    main()
