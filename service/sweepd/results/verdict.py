"""Saying in plain words whether tuning helped, and how the answer stands beside the baselines."""

from sweepd.records import Baseline, ExperimentRecord, Result, TestScore
from sweepd.results import formatting
from sweepd.results.labelled_verdict import rests_on_labels
from sweepd.results.ranking import RankedTrial, Ranking, lead
from sweepd.views import ORACLE_WARNING
from sweepd_spaces.metrics import LABEL_FREE, METRICS, Metric

FEW_ROWS = 100
"""With fewer rows to select on, a lead of ten points can be chance."""
UNEVEN = 1.3
"""The commonest class has this many times an equal share."""
COMMONEST = "commonest"
_NAMES = {"logistic": "logistic regression", "forest": "a random forest"}


def verdict(
    experiment: ExperimentRecord, ranking: Ranking, ties: list[int], inside: RankedTrial | None
) -> str:
    """`inside` is the best configuration within the spec's space, if the winner lies outside."""
    resolved, winner, result = experiment.resolved, ranking.entries[0], ranking.result
    if result and result.labels:
        tested = [_against_baselines(experiment, result), _uneven(result)] if result.test else []
        return " ".join(filter(None, [rests_on_labels(experiment, ranking, result), *tested]))
    noisy = resolved.candidate(winner.trial.trainer).stochastic and not winner.runs
    sentences = [
        ORACLE_WARNING if resolved.selection == "oracle" else None,
        _among_trainers(experiment, ranking),
        _against_defaults(experiment, ranking),
        _few_rows(experiment),
        _outside(experiment, winner, inside),
        _tested(experiment, ranking),
        _against_baselines(experiment, result) if result else None,
        _uneven(result) if result else None,
        "The score is from one seed and has not been confirmed." if noisy else None,
    ]
    if ranking.unconfirmed:
        sentences.append(
            f"Trial {ranking.unconfirmed.number} scored higher on one seed, but has not been "
            "confirmed, so it is not chosen."
        )
    if ties:
        shown = ", ".join(map(str, ties[:5])) + (" and more" if ties[5:] else "")
        sentences.append(f"It ties with trial{'s' * (len(ties) > 1)} {shown}; the earliest wins.")
    return " ".join(filter(None, sentences))


def _among_trainers(experiment: ExperimentRecord, ranking: Ranking) -> str | None:
    if not experiment.resolved.candidates[1:]:
        return None
    tried = {entry.trial.trainer for entry in ranking.entries} | ranking.defaults.keys()
    winner = ranking.entries[0].trial.trainer
    return f"Of {formatting.counted(len(tried), 'trainer')} tried, {winner} is chosen."


def _against_defaults(experiment: ExperimentRecord, ranking: Ranking) -> str:
    winner, metric = ranking.entries[0], experiment.resolved.metric()
    defaults, name = ranking.defaults.get(winner.trial.trainer), f"trial {winner.trial.number}"
    label_free = metric.name == LABEL_FREE.name
    if defaults is None and experiment.resolved.candidates[0].script:
        return f"The best is {name}."
    if defaults is None:
        return f"The best is {name}. The defaults break a constraint, so they were not run."
    if winner.trial.number == defaults.trial.number:
        size = ranking.result.ranked[1] if ranking.result else experiment.size
        if size - len(winner.runs) <= 1:
            return "Only the defaults were run."
        if label_free:
            return "The defaults are kept: without target labels, nothing else looked better."
        seeds = f" over {len(winner.runs)} fresh seeds" if winner.runs else ""
        return f"Tuning did not help: no configuration beat the defaults{seeds}."
    if defaults.score is None or winner.score is None:
        return f"The best is {name}; the defaults gave no score ({defaults.trial.state})."
    if winner.standing[:3] == defaults.standing[:3]:
        settled = "; the next objective favours it" * (winner.standing < defaults.standing)
        return f"On {metric.label}, {name} ties with the defaults{settled}."
    if label_free:
        return f"The evidence without target labels favours {name} over the defaults."
    sign = 1 if metric.goal == "maximize" else -1

    def gap(difference: float) -> str:
        return formatting.difference(metric, sign * difference, "")

    gain = gap(winner.score - defaults.score) + formatting.unit(metric)
    if paired := lead(winner, defaults):
        low, high = paired.interval[::sign]
        evidence = f"over {paired.seeds} fresh seeds (95% interval {gap(low)} to {gap(high)})"
        if sign * low > 0 and not _few_rows(experiment):
            return f"Tuning helped: {name} beats the defaults by {gain} {evidence}."
        noise = ", which is within the noise between seeds" * (sign * low <= 0)
        return f"Tuning may not have helped: {name} leads the defaults by {gain} {evidence}{noise}."
    if _few_rows(experiment):
        ours, theirs = (formatting.score(metric, side.score) for side in (winner, defaults))
        return f"Tuning may not have helped: {name} scores {ours}, and the defaults {theirs}."
    return (
        f"Tuning {'raised' if sign > 0 else 'lowered'} the {metric.label}: {name} is better than "
        f"the defaults by {gain}, though the best of many trials overstates its lead."
    )


def _few_rows(experiment: ExperimentRecord) -> str | None:
    resolved = experiment.resolved
    by_class = [n for n in resolved.sizes.select_classes.values() if n] if resolved.sizes else []
    if not (resolved.profile and by_class) or resolved.metric().name in resolved.reported:
        return None
    rows, missing = sum(by_class), resolved.profile.classes - len(by_class)
    labelled = formatting.counted(rows, "labelled row")
    basis = f"The choice rests on {'only ' * (rows < FEW_ROWS)}{labelled}"
    if len(by_class) == 1:
        return (
            f"{basis}, all of one class. They cannot show which model is better: one that always "
            "answers that class gets them all right. Label rows of the other classes."
        )
    if rows >= FEW_ROWS:
        return None
    unseen = f", and {missing} of the classes have none" if missing > 0 else ""
    return (
        f"{basis}{unseen}: too few to show much, since chance alone moves an accuracy on so few by "
        f"up to {98 / rows**0.5:.0f} points."
    )


def _outside(
    experiment: ExperimentRecord, winner: RankedTrial, inside: RankedTrial | None
) -> str | None:
    if experiment.spec.space is None:
        return None
    if not (outside := experiment.resolved.candidates[0].outside(winner.trial.params)):
        return None
    values = ", ".join(f"{name} {formatting.value(value)}" for name, value in outside.items())
    sentence = f"The winner lies outside the range that you gave ({values})"
    if inside is None:
        return f"{sentence}, and no trial inside it has completed."
    score = formatting.score(experiment.resolved.metric(), inside.score)
    return f"{sentence}; the best inside it is trial {inside.trial.number}, at {score}."


def _test_metric(experiment: ExperimentRecord, *tests: TestScore) -> Metric:
    """The objective's, where the test rows define it."""
    metric = experiment.resolved.task_metric()
    return METRICS["accuracy"] if any(test.get(metric.name) is None for test in tests) else metric


def _tested(experiment: ExperimentRecord, ranking: Ranking) -> str | None:
    result = ranking.result
    if not result or experiment.resolved.selection == "oracle":
        return None
    if ranking.entries[0].trial.role == "defaults":
        return None
    if not (result.test and result.defaults_test):
        unlabelled = experiment.resolved.tasks and not result.test
        return "There are no test labels to check that on." if unlabelled else None
    metric = _test_metric(experiment, result.test, result.defaults_test)
    # A model that was refitted or averaged is no longer one of its seeds.
    by_seed = metric.name == "accuracy" and not (result.refit or result.members)
    seeds = result.test.over_seeds, result.defaults_test.over_seeds
    ours, theirs, basis = result.test.get(metric.name), result.defaults_test.get(metric.name), ""
    if by_seed and seeds[0] and seeds[1]:
        ours, theirs = seeds[0].mean, seeds[1].mean
        basis = f", each the mean over {seeds[0].seeds} seeds"
    assert ours is not None and theirs is not None
    outcome = ("lost", "made no difference", "gained")[1 + _compared(metric, ours, theirs)]
    named = "" if metric.name == "accuracy" else f"{metric.label} "
    both = " against the defaults' ".join(formatting.score(metric, s) for s in (ours, theirs))
    rows = "On the test rows, which played no part in the choice"
    return f"{rows}, tuning {outcome}: {named}{both}{basis}."


def _against_baselines(experiment: ExperimentRecord, result: Result) -> str | None:
    rivals = [baseline for baseline in result.baselines if baseline.trainer != COMMONEST]
    ours: float | None
    if result.test and (tested := {b.trainer: b.test for b in rivals if b.test}):
        metric, where = _test_metric(experiment, result.test, *tested.values()), "test "
        ours = result.test.get(metric.name)
        scores = {trainer: test.get(metric.name) for trainer, test in tested.items()}
    elif experiment.resolved.metric().name == LABEL_FREE.name:
        # Format 1 names no code version, and its scores are gains over the trainer's defaults.
        named = experiment.resolved.candidates[0].code_version
        return _estimated_gain(experiment, result.score) if named else None
    else:
        metric, where = experiment.resolved.metric(), ""
        ours, scores = result.score, {baseline.trainer: baseline.score for baseline in rivals}
    theirs = {_NAMES.get(t, t): score for t, score in scores.items() if score is not None}
    if ours is None or not theirs:
        return None
    listed = " and ".join(f"{formatting.score(metric, s)} for {name}" for name, s in theirs.items())
    ahead = [name for name, score in theirs.items() if _compared(metric, ours, score) < 0]
    source_only = " on the source alone" * (experiment.resolved.family == "adaptation")
    behind = f": it is behind {'both' if ahead[1:] else ahead[0]}" if ahead else ""
    return (
        f"Its {where}{metric.label} is {formatting.score(metric, ours)}, against {listed}, "
        f"untuned{source_only}{behind}."
    )


def _estimated_gain(experiment: ExperimentRecord, score: float) -> str:
    """The label-free score is a gain over logistic regression on the source."""
    metric, rival = experiment.resolved.task_metric(), "logistic regression on the source"
    gain = formatting.difference(metric, abs(score), "")
    if abs(score) < 0.001:
        return f"As far as can be told without target labels, it does as well as {rival}."
    by = f"{gain}{formatting.unit(metric)} of {metric.label}"
    if score < 0:
        return f"Without target labels, it is estimated to be {by} behind {rival}."
    return (
        f"It is estimated to be {by} ahead of {rival}. Such estimates run high: label a few target "
        "rows to check it."
    )


def _uneven(result: Result) -> str | None:
    commonest: Baseline | None = next((b for b in result.baselines if b.trainer == COMMONEST), None)
    if not (result.test and commonest and commonest.test):
        return None
    classes = [each for each in result.test.per_class if each.rows]
    rows = [each.rows for each in classes]
    if not rows or (rows[1:] and max(rows) * len(rows) < UNEVEN * sum(rows)):
        return None
    sentence = (
        "The classes are uneven: always answering the commonest one of the training rows would "
        f"score {formatting.percent(commonest.test.accuracy)} accuracy"
    )
    weakest = min(classes, key=lambda each: each.recall or 0)
    if (weakest.recall or 0) >= 0.5:
        return f"{sentence}."
    found = f"{round((weakest.recall or 0) * weakest.rows):,} of the {weakest.rows:,} rows"
    return f"{sentence}, and the model finds {found} of class {weakest.label!r}."


def _compared(metric: Metric, ours: float, theirs: float) -> int:
    """1 if ours is better, -1 if it is worse, and 0 if they would be written alike."""
    if formatting.score(metric, ours) == formatting.score(metric, theirs):
        return 0
    return 1 if (ours > theirs) == (metric.goal == "maximize") else -1
