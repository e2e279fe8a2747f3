"""Words that only the pages use. Values are written by `sweepd.results.formatting`."""

from sweepd.records import TrialRecord

LABEL_FREE_MEANS = (
    "the gain over logistic regression, which scores 0, as estimated without target labels"
)
FINDINGS = ("shift", "class shares", "adapt")
"""The notes of a result that say something of the data, and so come first."""
BASELINES = {
    "logistic": "logistic regression",
    "forest": "random forest",
    "boosting": "gradient boosting",
    "commonest": "always the commonest class",
}


def kind(trial: TrialRecord) -> str:
    """Its state, except that a finished confirmation run is not called `completed`."""
    confirmed = trial.role == "confirmation" and trial.state == "completed"
    return "confirmation" if confirmed else trial.state


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def baseline(trainer: str) -> str:
    return BASELINES.get(trainer, trainer)
