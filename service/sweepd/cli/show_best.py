"""An experiment's answer, for people to read."""

from collections.abc import Iterator, Sequence

from sweepd.cli.output import cell, fields, note, say, some, table
from sweepd.cli.progress import counted
from sweepd.records import Estimate, TestScore
from sweepd.results import formatting
from sweepd.results.formatting import interval, percent, score
from sweepd.views import Best, Experiment, Overall, Ranked
from sweepd_spaces.metrics import METRICS, Metric

MOST_CLASSES = 20
"""With more, only those that are found least often are listed, and no confusion matrix."""


def best(found: Best, of: Experiment) -> None:
    so_far = "" if found.final else f" so far, at {counted(of)} trials"
    trainer = f", {found.trainer}" if of.candidates[1:] else ""
    say(f"Best of {of.name} ({of.id}){so_far}: trial {found.trial}{trainer}", "bold")
    say(found.verdict, "yellow" if found.warning else "")
    searched = next((c.space for c in of.candidates if c.trainer == found.trainer), {})
    defaults = found.defaults.params if found.defaults else found.params
    names = dict.fromkeys([*found.params, *defaults])
    varied = [n for n in names if n in searched or found.params.get(n) != defaults.get(n)]
    _comparison(found, varied, of)
    say()
    fixed = {n: v for n, v in found.params.items() if n not in varied and v not in (None, "")}
    untested = of.dataset and found.result and not (found.test or found.estimate)
    test = "none, since the test rows have no labels" if untested else None
    fields({"test accuracy": test} | _evidence(found) | {"held fixed": fixed})
    if found.by_trainer[1:]:
        rows = [[c.trainer, c.trial, score(found.metric, c.score)] for c in found.by_trainer]
        _section(["trainer", "best trial", found.metric.label], rows)
    if found.test:
        _classes(found.test)
    if isinstance(found, Overall):
        _ranking("ranking", found.ranking)
        _ranking("not comparable", found.not_compared)


def results(found: list[Best]) -> None:
    if not found:
        note("There is no result yet: an experiment makes one when it completes.")
        return
    metric = found[0].metric
    table(
        ["result", "trial", "trainer", metric.label, "test accuracy", "your labels"],
        (
            [
                *(r.result, r.trial, r.trainer, score(r.metric, r.score)),
                *(_test(r.test, "accuracy"), r.labels or None),
            ]
            for r in found
        ),
    )


def _section(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say()
        table(header, rows)


def _comparison(found: Best, varied: list[str], of: Experiment) -> None:
    """The winner, its trainer's defaults and the baselines, a column each."""
    sides = {"best": found} | ({"defaults": found.defaults} if found.defaults else {})
    every = [*sides.values(), *found.baselines]
    rows: list[list[object]] = [
        [found.metric.label, *(score(found.metric, side.score) for side in every)],
        *_test_rows([side.test for side in every], " (oracle)" * (found.selection == "oracle")),
    ]
    for name in varied:
        values = [cell(side.params.get(name)) for side in sides.values()]
        if found.defaults and name in of.outside_space:
            values[-1] += " (outside the space)"
        rows.append([name, *values, *[None] * len(found.baselines)])
    _section(["", *sides, *(baseline.trainer for baseline in found.baselines)], rows)


def _test(test: TestScore | None, metric: str) -> str | None:
    return score(METRICS[metric], test.get(metric)) if test else None


def _test_rows(tests: list[TestScore | None], oracle: str) -> Iterator[list[object]]:
    if (first := next(filter(None, tests), None)) is None:
        return
    for name, metric in METRICS.items():
        if first.get(name) is None:
            continue
        values = [_test(test, name) for test in tests]
        if tests[0] and (ends := tests[0].intervals.get(name)):
            values[0] = f"{values[0]} ({interval(metric, ends)})"
        yield [f"test {metric.of(first.positive).label}{oracle}", *values]
        if name == "accuracy":
            yield from _accuracy_rows(tests, list(first.per_task))


def _accuracy_rows(tests: list[TestScore | None], tasks: list[str]) -> Iterator[list[object]]:
    for task in tasks if len(tasks) > 1 else ():
        yield [
            f"  {task}",
            *(t and score(METRICS["accuracy"], t.per_task.get(task)) for t in tests),
        ]
    seeds = [test.over_seeds if test else None for test in tests]
    if any(seeds):  # the rows above are of the one model that is served
        yield ["  mean over seeds", *(s and percent(s.mean) for s in seeds)]


def _estimate(found: Estimate | None, metric: Metric, lead: bool = False) -> str | None:
    if found is None:
        return None
    write = formatting.difference if lead else score
    mean, low, high = (write(metric, value) for value in (found.mean, *found.interval))
    unit = formatting.unit(metric) if lead else ""
    return f"{mean}{unit} (95% interval {low} to {high}, {found.seeds} seeds)"


def _evidence(found: Best) -> dict[str, object]:
    confirmed, second, metric = found.confirmation, found.runner_up, found.metric
    if second and found.defaults and second.trial == found.defaults.trial:
        second = None
    edges = ", ".join(f"{name} ({end} end)" for name, end in found.at_edge.items())
    inside, test = found.best_inside, found.test
    return {
        "selection": f"{found.selection}. {found.splits}".rstrip(". "),
        "your labels": found.labels or None,
        "estimated accuracy": found.estimate
        and f"{percent(found.estimate.accuracy)} (95% interval {percent(found.estimate.low)} to "
        f"{percent(found.estimate.high)})",
        "test rows": test and test.intervals and f"{test.rows:,}; brackets hold 95% intervals",
        "confirmed": _estimate(confirmed, metric),
        "failed seeds": (confirmed and confirmed.failed_seeds) or None,
        "over the defaults": _estimate(confirmed and confirmed.versus_defaults, metric, True),
        "over the runner-up": second
        and _estimate(confirmed and confirmed.versus_runner_up, metric, True),
        "test over seeds": test and _estimate(test.over_seeds, METRICS["accuracy"]),
        "runner-up": second and f"trial {second.trial}, at {score(metric, second.score)}",
        "best inside the space": inside
        and f"trial {inside.trial}, at {score(metric, inside.score)}",
        "tied trials": some(found.ties),
        "at the edge": edges and f"{edges}: a wider range may do better",
        "Pareto front": some(found.pareto or []),
        "model averages trials": some(found.members),
        "refit": "the model was trained again, on the validation rows too" if found.refit else None,
        **found.notes,
    }


def _classes(test: TestScore) -> None:
    """Each class's scores, beside what its rows were taken for."""
    classes, confusion = test.per_class, test.confusion
    title = "class"
    if len(classes) > MOST_CLASSES:
        title, confusion = f"worst {MOST_CLASSES // 2} of {len(classes):,} classes", None
        classes = sorted(classes, key=lambda c: (c.recall is None, c.recall))[: MOST_CLASSES // 2]
    counts = dict(zip(confusion.labels, confusion.counts, strict=True)) if confusion else {}
    _section(
        [title, "rows", "precision", "recall", "F1", *(f"as {label}" for label in counts)],
        [
            [
                *(c.label, c.rows),
                *(score(METRICS["f1"], share) for share in (c.precision, c.recall, c.f1)),
                *counts.get(c.label, [0] * len(counts)),
            ]
            for c in classes
        ],
    )


def _ranking(title: str, ranked: list[Ranked]) -> None:
    _section(
        [title, "name", "trainer", "score", "selection", "data"],
        [
            [
                *(r.experiment, r.name, r.trainer),
                score(r.metric, r.score)
                + (f" estimated, at least {r.estimate.low:.0%}" if r.estimate else ""),
                formatting.counted(r.labels, "target label") if r.labels else r.selection,
                r.data,
            ]
            for r in ranked
        ],
    )
