"""Saying in plain words whether tuning helped."""

from sweepd.records import ExperimentRecord
from sweepd.results.ranking import Choice, is_accuracy, lead
from sweepd.views import ORACLE_WARNING


def verdict(experiment: ExperimentRecord, choice: Choice, ties: list[int]) -> str:
    sentences = [_against_defaults(experiment, choice)]
    if tested := _on_test_rows(experiment, choice):
        sentences.append(tested)
    if experiment.resolved.selection == "oracle":
        sentences.insert(0, ORACLE_WARNING)
    if experiment.resolved.stochastic and not choice.ranking[0].runs:
        sentences.append("The score is from one seed and has not been confirmed.")
    if choice.unconfirmed:
        sentences.append(
            f"Trial {choice.unconfirmed.number} scored higher on one seed, but has not been "
            "confirmed, so it is not chosen."
        )
    if ties:
        shown = ", ".join(map(str, ties[:5])) + (" and more" if ties[5:] else "")
        sentences.append(f"It ties with trial{'s' * (len(ties) > 1)} {shown}; the earliest wins.")
    return " ".join(sentences)


def _against_defaults(experiment: ExperimentRecord, choice: Choice) -> str:
    winner, defaults = choice.ranking[0], choice.defaults
    name = f"trial {winner.trial.number}"
    label_free = experiment.resolved.objectives[0].metric == "label_free_score"
    if defaults is None:
        return f"The best is {name}. The defaults break a constraint, so they were not run."
    if winner is defaults:
        if sum(experiment.counts.values()) - len(winner.runs) <= 1:
            return "Only the defaults were run."
        if label_free:
            return (
                "The defaults are kept: without target labels, no other configuration gave "
                "strong enough evidence of being better."
            )
        seeds = f" over {len(winner.runs)} fresh seeds" if winner.runs else ""
        return f"Tuning did not help: no configuration beat the defaults{seeds}."
    if defaults.score is None or winner.score is None:
        return f"The best is {name}; the defaults gave no score ({defaults.trial.state})."
    sign = 1 if experiment.resolved.objectives[0].goal == "maximize" else -1
    scale, unit = (100, " points") if is_accuracy(experiment) else (1, "")
    gain = f"{sign * scale * (winner.score - defaults.score):.3g}{unit}"
    if paired := lead(winner, defaults):
        low, high = sorted(sign * scale * end for end in paired.interval)
        evidence = f"over {paired.seeds} fresh seeds (95% interval {low:.3g} to {high:.3g})"
        if low > 0:
            return f"Tuning helped: {name} beats the defaults by {gain} {evidence}."
        return (
            f"Tuning may not have helped: {name} leads the defaults by {gain} {evidence}, "
            "which is within the noise between seeds."
        )
    if label_free:
        return f"The evidence without target labels favours {name} over the defaults."
    return (
        f"Tuning raised the score: {name} leads the defaults by {gain}, "
        "though the best of many trials overstates its lead."
    )


def _on_test_rows(experiment: ExperimentRecord, choice: Choice) -> str | None:
    best, defaults = experiment.tests.best, experiment.tests.defaults
    if choice.ranking[0] is choice.defaults or experiment.resolved.selection == "oracle":
        return None
    if not (best and defaults):
        unlabelled = experiment.state == "completed" and experiment.dataset and not best
        return "There are no test labels to check that on." if unlabelled else None
    ours, theirs = (t.over_seeds.mean if t.over_seeds else t.accuracy for t in (best, defaults))
    outcome = "gained" if ours > theirs else "lost" if ours < theirs else "made no difference"
    return (
        f"On the test rows, which played no part in the choice, tuning {outcome}: "
        f"{ours:.1%} against the defaults' {theirs:.1%}."
    )
