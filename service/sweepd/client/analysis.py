"""An experiment for other tools: pandas and Optuna. Importing this imports neither."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sweepd.views import Curve, Experiment, Trial
from sweepd_spaces import Value

if TYPE_CHECKING:
    import optuna
    import pandas as pd

_MAPPINGS = ("params", "metrics", "notes")


def as_frame(trials: Sequence[Trial]) -> "pd.DataFrame":
    import pandas as pd

    own = [name for name in Trial.model_fields if name not in (*_MAPPINGS, "worker")]
    parts = [
        pd.DataFrame([[getattr(trial, name) for name in own] for trial in trials], columns=own)
    ]
    for field in _MAPPINGS:
        parts.append(pd.DataFrame([getattr(t, field) for t in trials]).add_prefix(f"{field}."))
    return pd.concat(parts, axis=1).astype({"confirms": "Int64"}).set_index("number")


def as_study(
    experiment: Experiment, trials: Sequence[Trial], curves: Sequence[Curve], storage: Any
) -> "optuna.Study":
    import optuna
    from optuna.trial import TrialState

    states = {
        "completed": TrialState.COMPLETE,
        "stopped": TrialState.PRUNED,
        "diverged": TrialState.FAIL,
        "failed": TrialState.FAIL,
    }
    trials = [t for t in trials if t.state in states and t.role != "confirmation"]
    several = len(experiment.candidates) > 1
    distributions = {"trainer": _distribution({}, [c.trainer for c in experiment.candidates])}
    names: dict[str, dict[str, str]] = {}
    for candidate in experiment.candidates:
        configs = [t.params for t in trials if t.trainer == candidate.trainer]
        own = names[candidate.trainer] = {}
        for name in dict.fromkeys(name for config in configs for name in config):
            tried = [config[name] for config in configs if name in config]
            if name in candidate.space or len(set(tried)) > 1:
                own[name] = f"{candidate.trainer}.{name}" if several else name
                distributions[own[name]] = _distribution(candidate.space.get(name, {}), tried)
    metrics = [objective.metric for objective in experiment.objectives]
    steps = {curve.trial: curve.steps for curve in curves if len(metrics) == 1}
    study = optuna.create_study(
        storage=storage,
        study_name=f"{experiment.name} ({experiment.id})",
        directions=[objective.goal for objective in experiment.objectives],
    )
    for trial in trials:
        own = names[trial.trainer]
        params = {own[name]: value for name, value in trial.params.items() if name in own}
        params |= {"trainer": trial.trainer} if several else {}
        frozen = optuna.trial.create_trial(
            state=states[trial.state],
            values=[trial.metrics[m] for m in metrics] if trial.state == "completed" else None,
            params=params,
            distributions={name: distributions[name] for name in params},
            intermediate_values={
                int(s["step"]): s[metrics[0]] for s in steps.get(trial.number, ())
            },
            user_attrs=trial.metrics | trial.model_dump(include={"number", "role", "guided"}),
        )
        if trial.started and trial.finished:  # Optuna's are in local time, with no zone
            frozen.datetime_start = trial.started.astimezone().replace(tzinfo=None)
            frozen.datetime_complete = trial.finished.astimezone().replace(tzinfo=None)
        study.add_trial(frozen)
    return study


def _distribution(
    dimension: dict[str, Any], tried: list[Value]
) -> "optuna.distributions.BaseDistribution":
    """Wide enough for all that was tried: the defaults may lie outside the space."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    span = dimension.get("otherwise", dimension)
    if "low" not in span or not all(type(value) in (int, float) for value in tried):
        return CategoricalDistribution(list(dict.fromkeys([*dimension.get("choices", ()), *tried])))
    numbers: list[Any] = [span["low"], span["high"], *tried]
    kind = IntDistribution if all(isinstance(n, int) for n in numbers) else FloatDistribution
    return kind(min(numbers), max(numbers), log=span.get("log", False) and min(numbers) > 0)
