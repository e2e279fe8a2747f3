"""A group of specs side by side: the test accuracy of each method on each task."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean, stdev

from sweepd.client import Client
from sweepd.client.batch import Batch
from sweepd.client.experiments import read_spec
from sweepd.errors import Invalid, TooLarge
from sweepd.reports.compare.table import Accuracy, Comparison, Row
from sweepd.spec import Spec
from sweepd.views import Experiment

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


def compare(batch: Batch, group: dict[str, Spec], seeds: int) -> Comparison:
    """A stochastic trainer runs on `seeds` seeds. The splits stay as its spec gives them."""
    stochastic = {trainer.name for trainer in batch.client.trainers() if trainer.stochastic}
    runs = {
        method: [reseeded(spec, i) for i in range(seeds if spec.trainer in stochastic else 1)]
        for method, spec in group.items()
    }
    ends = iter(batch.run([spec for specs in runs.values() for spec in specs]))
    data = [spec.data for spec in group.values() if spec.data]
    qualify = len({section.dataset for section in data}) > 1
    return Comparison(
        rows=[
            _row(batch.client, method, list(islice(ends, len(specs))), qualify)
            for method, specs in runs.items()
        ],
        same_data=all(section == data[0] for section in data),
    )


def reseeded(spec: Spec, offset: int) -> Spec:
    search = spec.search.model_copy(update={"seed": spec.search.seed + offset})
    return spec.model_copy(update={"search": search})


def _row(client: Client, method: str, ends: Sequence[Experiment | Invalid], qualify: bool) -> Row:
    """One failed seed fails the row: a mean of the survivors would flatter it."""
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
        return row
    first = ran[0]
    # The oracle chooses nothing where there is one trial of one step.
    row.oracle = first.selection == "oracle" and (
        first.progress.done > 1 or client.trial(first, 0).steps > 1
    )
    prefix = f"{first.dataset}: " * qualify
    prefix += f"{source}->" if (source := first.spec["data"].get("source")) else ""
    row.tasks = {
        prefix + task: _accuracy([test.per_task[task] for test in tests])
        for task in tests[0].per_task
    }
    row.mean = _accuracy([test.accuracy for test in tests])
    return row


def _accuracy(values: list[float]) -> Accuracy:
    return Accuracy(mean=fmean(values), spread=stdev(values) if len(values) > 1 else None)
