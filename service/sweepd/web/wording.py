"""Words that only the pages use. Values are written by `sweepd.results.formatting`."""

from sweepd.records import TrialRecord
from sweepd.views import Experiment
from sweepd_spaces.metrics import LABEL_FREE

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


def meaning(experiment: Experiment) -> str:
    """Of its score, if the name does not say. One without a code version is on an older scale."""
    if experiment.metrics[0].name != LABEL_FREE.name:
        return ""
    zero = "logistic regression" if experiment.code_version else "the trainer's defaults"
    return f"the gain over {zero}, as estimated without target labels; 0 is no gain"


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def baseline(trainer: str) -> str:
    return BASELINES.get(trainer, trainer)
