"""A group of specs side by side: the test score of each method on each task."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean, stdev

from sweepd.client import Client
from sweepd.client.batch import Batch
from sweepd.client.experiments import read_spec
from sweepd.errors import Invalid, TooLarge
from sweepd.records import TestScore
from sweepd.reports.compare.table import Comparison, Difference, Row, Score
from sweepd.spec import Spec
from sweepd.views import Experiment
from sweepd_spaces.metrics import METRICS
from sweepd_spaces.strict import unknown

_SUFFIXES = (".yaml", ".yml", ".json")


def read_group(paths: Iterable[Path]) -> dict[str, Spec]:
    """The specs in files and folders, each by its name, or else its file's."""
    specs = {}
    for file in (file for path in paths for file in _files(path)):
        try:
            specs[file] = read_spec(file)
        except (Invalid, TooLarge) as error:
            raise Invalid(f"{file}: {error}", error.problems) from None
    names = {file: spec.name or file.stem for file, spec in specs.items()}
    uses = Counter(names.values())
    return {name if uses[name] == 1 else str(file): specs[file] for file, name in names.items()}


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES)
    if files := sorted(file for file in found if not file.name.startswith(".")):
        return files
    raise Invalid(f"{path} holds no {', '.join(_SUFFIXES)} file; subfolders are not searched")


def compare(
    batch: Batch, group: dict[str, Spec], seeds: int, splits: int = 1, metric: str = "accuracy"
) -> Comparison:
    """Each spec runs on `splits` draws of its rows, and if stochastic on `seeds` seeds in each."""
    if metric not in METRICS:
        raise Invalid(f"--metric: {unknown('metric', metric, METRICS)}")
    if splits > 1:
        _check_splits_vary(batch.client, group)
    repeatable = {trainer.name for trainer in batch.client.trainers() if not trainer.stochastic}
    runs = {
        method: [
            reseeded(spec, split * seeds + seed, split)
            for split in range(splits)
            for seed in range(1 if spec.trainer in repeatable else seeds)
        ]
        for method, spec in group.items()
    }
    ends = iter(batch.run([spec for specs in runs.values() for spec in specs]))
    ran = {method: list(islice(ends, len(specs))) for method, specs in runs.items()}
    data = [spec.data for spec in group.values() if spec.data]
    qualify = len({section.dataset for section in data}) > 1
    rows = [_row(batch.client, m, each, splits, metric, qualify) for m, each in ran.items()]
    if splits > 1 and (scored := [row for row in rows if row.mean]):
        sign = -1 if METRICS[metric].goal == "minimize" else 1
        leader = max(scored, key=lambda row: sign * fmean(row.by_split))
        for row in scored:
            if row is not leader and group[row.method].data == group[leader.method].data:
                row.difference = _difference(row, leader, ran[row.method][0])
    same_data = all(section == data[0] for section in data)
    return Comparison(rows=rows, same_data=same_data, metric=metric, splits=splits)


def reseeded(spec: Spec, offset: int, split: int = 0) -> Spec:
    search = spec.search.model_copy(update={"seed": spec.search.seed + offset})
    data = spec.data and spec.data.model_copy(update={"seed": spec.data.seed + split})
    return spec.model_copy(update={"search": search, "data": data})


def _check_splits_vary(client: Client, group: dict[str, Spec]) -> None:
    """Repeats of one split would show a spread of 0, and every difference as certain."""
    for method, spec in group.items():
        try:
            keys = {client.dry_run(reseeded(spec, 0, split)).comparison for split in (0, 1)}
        except Invalid:
            continue  # its row will say why
        if len(keys) == 1:
            raise Invalid(f"--splits: {method} draws none of its rows by chance; leave it out")


def _row(
    client: Client,
    method: str,
    ends: Sequence[Experiment | Invalid],
    splits: int,
    metric: str,
    qualify: bool,
) -> Row:
    """One failed run fails the row: a mean of the survivors would flatter it."""
    ran = [end for end in ends if isinstance(end, Experiment)]
    row = Row(method=method, experiments=[experiment.id for experiment in ran])
    for end in ends:
        if isinstance(end, Invalid):
            row.failure = f"refused: {end}"
        elif end.state != "completed":
            row.failure = f"{end.state}: {end.reason}"
    if row.failure:
        return row
    tests = [test for experiment in ran if (test := client.best(experiment).test)]
    if len(tests) < len(ran):
        row.failure = "not tested: it has no test labels"
    elif any(test.get(metric) is None for test in tests):
        row.failure = f"not tested: its test rows leave {METRICS[metric].label} undefined"
    elif METRICS[metric].binary_function:
        row.positive = tests[0].positive
        if any(test.positive != row.positive for test in tests):
            row.failure = "the rarer class differs from split to split; give data.positive"
    if row.failure:
        return row
    first = ran[0]
    # The oracle chooses nothing where there is one trial of one step.
    row.oracle = first.selection == "oracle" and (
        first.progress.done > 1 or client.trial(first, 0).steps > 1
    )
    prefix = f"{first.dataset}: " * qualify
    if source := first.spec["data"].get("source"):
        prefix += f"{source if isinstance(source, str) else '+'.join(source)}->"

    def repeats(value: Callable[[TestScore], float | None]) -> list[float]:
        """Each split's mean, or with one split each seed's value."""
        size = len(tests) // splits if splits > 1 else 1
        found = ([value(test) for test in tests[i : i + size]] for i in range(0, len(tests), size))
        return [fmean(known) for each in found if (known := [v for v in each if v is not None])]

    tasks = dict.fromkeys(task for test in tests for task in test.per_task)
    for task in tasks if metric == "accuracy" else ():
        row.tasks[prefix + task] = _score(repeats(lambda test: test.per_task.get(task)))  # noqa: B023
    means = repeats(lambda test: test.get(metric))
    row.mean, row.by_split = _score(means), means if splits > 1 else [fmean(means)]
    if widths := [
        high - low for t in tests for low, high in filter(None, [t.intervals.get(metric)])
    ]:
        row.margin = fmean(widths) / 2
    return row


def _score(values: list[float]) -> Score:
    return Score(mean=fmean(values), spread=stdev(values) if len(values) > 1 else None)


def _difference(row: Row, leader: Row, run: Experiment | Invalid) -> Difference:
    """Splits of one data set overlap, so the variance has Nadeau and Bengio's correction (2003)."""
    from scipy.special import stdtrit

    assert isinstance(run, Experiment) and run.sizes
    gaps = [ours - theirs for ours, theirs in zip(row.by_split, leader.by_split, strict=True)]
    learned = run.sizes.train + run.sizes.select * (run.sizes.folds == 1)
    error = stdev(gaps) * (1 / len(gaps) + min(run.sizes.test / learned, 1)) ** 0.5
    mean, half = fmean(gaps), float(stdtrit(len(gaps) - 1, 0.975)) * error
    return Difference(against=leader.method, mean=mean, interval=(mean - half, mean + half))
