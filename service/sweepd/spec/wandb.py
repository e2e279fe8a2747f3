"""Turning a Weights & Biases sweep configuration into a spec."""

import json
import math
import shlex
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any, Literal, NamedTuple

from pydantic import Field

from sweepd.spec import parsing
from sweepd.spec.experiment import Spec
from sweepd_spaces.strict import FieldError, Strict

Number = int | float
Distribution = Literal[
    "constant",
    "categorical",
    "categorical_w_probabilities",
    "int_uniform",
    "uniform",
    "q_uniform",
    "log_uniform",
    "q_log_uniform",
    "log_uniform_values",
    "q_log_uniform_values",
    "inv_log_uniform",
    "inv_log_uniform_values",
    "normal",
    "q_normal",
    "log_normal",
    "q_log_normal",
]


class _Parameter(Strict):
    distribution: Distribution | None = None
    value: Any = None
    values: list[Any] | None = Field(None, min_length=1)
    probabilities: list[float] | None = None
    min: Number | None = None
    max: Number | None = None
    mu: float = 0
    sigma: float = Field(1, gt=0)
    q: Number = Field(1, ge=1e-15)
    parameters: dict[str, "_Parameter"] | None = None


class _Metric(Strict):
    name: str
    goal: Literal["minimize", "maximize"] = "minimize"
    target: float | None = None
    impute: Any = None
    impute_while_running: Any = None


class _EarlyTerminate(Strict):
    type: Literal["hyperband"]
    min_iter: int | None = Field(None, ge=1)
    max_iter: int | None = Field(None, ge=1)
    s: int = Field(1, ge=1, le=100)
    eta: float = Field(3, gt=1, le=100)
    strict: bool = False


class _Sweep(Strict):
    program: str | None = None
    method: Literal["grid", "random", "bayes"]
    parameters: dict[str, _Parameter]
    metric: _Metric | None = None
    early_terminate: _EarlyTerminate | None = None
    run_cap: int | None = Field(None, ge=1)
    name: str | int | None = None
    project: str | int | None = None
    entity: Any = None
    description: Any = None
    command: Any = None
    controller: Any = None
    job: Any = None
    scheduler: Any = None


class Converted(NamedTuple):
    spec: dict[str, Any]
    notes: list[str]
    """What did not carry over exactly, and what is left to do."""


def convert(document: Any, trainer: str | None = None) -> Converted:
    """Left out, the trainer is the script named as the file of `program`, less its suffix."""
    sweep, notes = parsing.validate(_Sweep, document), list[str]()
    fixed, space = {}, {}
    with parsing.field_errors():
        if trainer is None and sweep.program:
            trainer = PureWindowsPath(sweep.program).stem  # which takes either slash
            command = shlex.join(["sweepd", "scripts", "add", trainer, sweep.program])
            notes.append(f"store the program first: {command}")
        if trainer is None:
            raise FieldError("program", None, "it names the trainer; add it, or give --trainer")
        for name, parameter in _flattened(sweep.parameters):
            if "value" in parameter.model_fields_set:
                fixed[name] = _plain(parameter.value)
            else:
                space[name] = _dimension(name, parameter, notes)
    metric = sweep.metric
    budget = {"trials": sweep.run_cap, "target": metric and metric.target}
    spec: dict[str, Any] = {
        "name": sweep.name,
        "tags": sweep.project and [str(sweep.project)],
        "trainer": trainer,
        "params": fixed or None,
        "space": space,
        "objectives": metric and [{"metric": metric.name, "goal": metric.goal}],
        "search": None if sweep.method == "bayes" else {"sampler": sweep.method},
        "stopping": _stopping(sweep.early_terminate),
        "budget": {key: value for key, value in budget.items() if value is not None} or None,
    }
    spec = {key: value for key, value in spec.items() if value is not None}
    parsing.validate(Spec, spec)
    if sweep.run_cap is None and sweep.method != "grid":
        notes.append("there is no run_cap, so the default budget applies; set budget.trials")
    if sweep.command:
        notes.append("command is left out: a script gets each parameter as --NAME=VALUE")
    unused = ("entity", "description", "controller", "job", "scheduler")
    notes += [f"{key} is left out" for key in unused if getattr(sweep, key)]
    if metric and (metric.impute or metric.impute_while_running):
        notes.append("metric.impute is left out: a failed trial counts as the worst")
    return Converted(spec, notes)


def _flattened(parameters: dict[str, _Parameter]) -> Iterator[tuple[str, _Parameter]]:
    for name, parameter in parameters.items():
        if parameter.parameters is None:
            yield name, parameter
        else:
            yield from ((f"{name}.{inner}", p) for inner, p in _flattened(parameter.parameters))


def _plain(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _dimension(name: str, given: _Parameter, notes: list[str]) -> dict[str, Any]:
    field, kind = f"parameters.{name}", given.distribution or ""
    if given.values:
        if given.probabilities:
            notes.append(f"{name}: probabilities are left out, so its values are equally likely")
        return {"choices": list(map(_plain, given.values))}
    low, high = given.min, given.max
    if kind.endswith("normal"):
        low, high = given.mu - 2 * given.sigma, given.mu + 2 * given.sigma
        notes.append(f"{name}: {kind} became the range within two sigma of mu")
    if low is None or high is None or kind.startswith(("constant", "categorical")):
        raise FieldError(field, None, "give value, values, or both min and max")
    log = "log" in kind
    if log and not kind.endswith("_values"):  # the ends are natural logarithms
        if max(abs(low), abs(high)) > 34:
            message = f"{kind} takes natural logarithms; for the values, use log_uniform_values"
            raise FieldError(field, None, message)
        low, high = (-high, -low) if kind.startswith("inv_") else (low, high)
        low, high = _tidy(math.exp(low)), _tidy(math.exp(high))
    if kind.startswith("q_"):
        if max(abs(low), abs(high)) > 1e15:
            raise FieldError(field, None, "keep a range within ±1e15")
        q = int(given.q) if given.q == int(given.q) else given.q
        low, high = (_tidy(round(end / q) * q) for end in (low, high))
        if not log:
            return {"low": low, "high": high, "step": q}
        low = low or q
        if q != 1:
            notes.append(f"{name}: a log range takes no step, so q is left out")
    elif kind == "int_uniform":
        low, high = math.ceil(low), math.floor(high)
    elif kind or float in (type(low), type(high)):
        low, high = float(low), float(high)
    return {"low": low, "high": high} | ({"log": True} if log else {})


def _tidy(number: Number) -> Number:
    return number if isinstance(number, int) else float(f"{number:.12g}")


def _stopping(given: _EarlyTerminate | None) -> dict[str, Any]:
    """Its `hyperband` has one bracket, which is ASHA."""
    if given is None:
        return {"rule": "none"}
    first = given.min_iter or max(1, int((given.max_iter or 1) / given.eta**given.s))
    return {"rule": "asha", "min_steps": first, "reduction": max(2, round(given.eta))}
