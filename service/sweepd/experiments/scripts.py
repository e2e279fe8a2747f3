"""A stored script as the trainer of a spec, which gives it its parameters and its metrics."""

import re
from collections.abc import Iterable

from pydantic import BaseModel

from sweepd.records.script import Script
from sweepd.spec import Spec
from sweepd.store.scripts import PARAMETER
from sweepd_spaces import Declaration, Objective
from sweepd_spaces.space import Config
from sweepd_spaces.strict import FieldError

EPOCHS = ("epochs", "num_epochs", "n_epochs", "max_epochs")
RUNGS = 4
"""Of early stopping, for a script whose number of steps is not known."""
_LESS = re.compile(r"loss|err(or)?\b|\b(r?mse|mae|perplexity|ppl|wer)\b")
_MORE = re.compile(r"\b(acc(uracy)?|auc|auroc|f1|score|reward|precision|recall|r2|bleu|iou)\b")


def script_declaration(script: Script, spec: Spec) -> Declaration:
    """Raises `FieldError`."""
    sections: dict[str, Iterable[str]] = {"params": spec.params, "space": spec.space or {}}
    sections |= {f"search.first.{i}": given for i, given in enumerate(spec.search.first)}
    for section, names in sections.items():
        for name in names:
            ours = name == "active" or (name.startswith("model_") and hasattr(BaseModel, name))
            if ours or not PARAMETER.fullmatch(name):
                message = "this cannot name a parameter; use letters, digits, '.', '_' and '-'"
                raise FieldError(
                    f"{section}.{name}", None, "sweepd keeps this name" if ours else message
                )
    given = [script.argument(name) for name in (*spec.params, *(spec.space or ()))]
    for argument in script.arguments:
        if argument.required and argument not in given and argument.flag != script.seed_parameter:
            message = f"{script.name} needs it; give it under params or space"
            raise FieldError(f"params.{argument.flag}", None, message)
    if not spec.objectives:
        message = "name the metric that the script prints, as in [{metric: loss, goal: minimize}]"
        raise FieldError("objectives", None, f"{message}, or by --metric")
    return Declaration(
        name=script.name,
        summary="A script.",
        family="standalone",
        params=script.params(spec),
        implementation="",
        stochastic=seed_parameter(script, spec) is not None,
        metrics={objective.metric: "" for objective in spec.objectives},
    )


def with_goals(spec: Spec) -> Spec:
    """Where an objective's name leaves no doubt of its goal."""
    objectives = []
    for objective in spec.objectives or ():
        words = re.sub(r"[\W_]", " ", objective.metric.lower())
        less, more = _LESS.search(words), _MORE.search(words)
        if "goal" not in objective.model_fields_set and bool(less) != bool(more):
            objective = Objective(metric=objective.metric, goal="minimize" if less else "maximize")
        objectives.append(objective)
    return spec.model_copy(update={"objectives": objectives})


def seed_parameter(script: Script, spec: Spec) -> str | None:
    """The one that gets each trial's seed: none if the spec fixes or searches it."""
    named = {name.replace("-", "_") for name in (*spec.params, *(spec.space or ()))}
    seed = script.seed_parameter
    return seed if seed and seed.replace("-", "_") not in named else None


def has_defaults(script: Script, spec: Spec) -> bool:
    """Whether its source gives a default for all that is searched."""
    arguments = map(script.argument, spec.space or ())
    return all(argument and argument.default is not None for argument in arguments)


def expected_steps(script: Script, spec: Spec, defaults: Config) -> int:
    values = {argument.flag: argument.default for argument in script.arguments} | defaults
    by_name = {name.replace("-", "_"): value for name, value in values.items()}
    for epochs in map(by_name.get, EPOCHS):
        if isinstance(epochs, int) and epochs > 1:
            return epochs
    return min(10**6, spec.stopping.min_steps * spec.stopping.reduction**RUNGS)
