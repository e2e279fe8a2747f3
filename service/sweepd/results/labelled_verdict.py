"""The sentences of a verdict that say what the user's labels did."""

from sweepd.records import ExperimentRecord, Result
from sweepd.results import formatting
from sweepd.results.ranking import Ranking
from sweepd_spaces.metrics import METRICS


def rests_on_labels(experiment: ExperimentRecord, ranking: Ranking, result: Result) -> str:
    assert result.estimate is not None
    winner, estimate, resolved = ranking.entries[0].trial, result.estimate, experiment.resolved
    beside = " and on the validation rows" * (resolved.selection == "validation")
    corrected = "; the model is also corrected to the labels" * result.corrected
    sentences = [
        f"The choice rests on the {formatting.counted(result.labels, 'target label')} that you "
        f"gave{beside}. Trial {winner.number} ({winner.trainer}) counts most of the "
        f"trials{corrected}.",
        f"Its accuracy on the target is estimated at {estimate.accuracy:.0%} (95% interval "
        f"{estimate.low:.0%} to {estimate.high:.0%}).",
    ]
    if len(result.labelled_classes) == 1 and result.labels > 1:
        sentences.append(
            f"All the labels are {result.labelled_classes[0]!r}, so the model leans to that class. "
            "If the target has other classes, label rows of those too."
        )
    if result.test and result.test_without_labels:
        tests, name = (result.test, result.test_without_labels), resolved.metrics[0]
        metric = METRICS[name if all(t.get(name) is not None for t in tests) else "accuracy"]
        metric = metric.of(result.test.positive)
        ours, before = (formatting.score(metric, test.get(metric.name)) for test in tests)
        sentences.append(
            f"By the stored test labels, which played no part, the {metric.label} is {ours} with "
            f"your labels and {before} without; a row that you labelled is scored by the answer "
            "given without its label."
        )
    return " ".join(sentences)
