"""The pages that add things: an experiment, or a data set. Their fields come from the schemas."""

from functools import cache
from typing import Any

from fastapi import APIRouter, Request, Response

from sweepd import limits
from sweepd.api import system
from sweepd.api.auth import Caller
from sweepd.api.context import Filter, Served
from sweepd.data.manifest import Manifest
from sweepd.data.parts import SPLITS, ReadOptions
from sweepd.spec import Spec
from sweepd.web.rendering import render
from sweepd_spaces.declaration import MEAN_METRIC

router = APIRouter()

FIRST_TRAINER = "mtuda-rls"


def _branches(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """The types of a union, however it is nested, but for null."""
    if "anyOf" in schema:
        return [branch for each in schema["anyOf"] for branch in _branches(each)]
    return [] if schema.get("type") == "null" else [schema]


def _control(schema: dict[str, Any]) -> dict[str, Any]:
    """What an input needs of a property's JSON Schema."""
    branches = _branches(schema)
    # Where a number or a word will do, the input is a number's, which lets words through.
    own = next((s for s in branches if s.get("type") in ("integer", "number")), branches[0])
    kind = "number" if own.get("type") == "integer" else own.get("type", "string")
    options = [own["const"]] if "const" in own else own.get("enum")
    return {
        "kind": kind,
        "options": [True, False] if kind == "boolean" else options,
        "default": schema.get("default"),
        "help": schema.get("description", "").replace("`", ""),
        "when": schema.get("when"),
    }


def _controls(properties: dict[str, Any], prefix: str = "") -> dict[str, dict[str, Any]]:
    return {prefix + name: _control(schema) for name, schema in properties.items()}


@cache
def _spec_controls() -> dict[str, dict[str, Any]]:
    """By their dotted paths, as problems name them."""
    schema = Spec.model_json_schema()
    controls = _controls(schema["properties"])
    for section, given in schema["properties"].items():
        if reference := given.get("anyOf", [given])[0].get("$ref"):
            model = schema["$defs"][reference.rpartition("/")[2]]
            controls |= _controls(model["properties"], f"{section}.")
    return controls


def _newest_first(service: Served) -> list[Manifest]:
    return sorted(service.datasets.list(), key=lambda m: (m.built_in, -m.created.timestamp()))


@router.get("/new")
def new_experiment(
    request: Request, service: Served, user: Caller, trainer: Filter = None, dataset: Filter = None
) -> Response:
    datasets = _newest_first(service)
    chosen = service.datasets.get(dataset) if dataset else next(iter(datasets), None)
    lone = chosen and len(chosen.domains) == 1
    info = system.trainer(trainer or ("pooled" if lone else FIRST_TRAINER))
    return render(
        request,
        "new",
        user,
        trainers=system.trainers().items,
        trainer=info,
        parameters=_controls(info.parameters),
        datasets=datasets,
        dataset=chosen,
        controls=_spec_controls(),
        most_trials=limits.TRIALS,
        not_objectives=("step", "task:NAME", *MEAN_METRIC.values()),
    )


@router.get("/datasets")
def datasets_page(request: Request, service: Served, user: Caller) -> Response:
    datasets = _newest_first(service)
    options = _controls(ReadOptions.model_json_schema()["properties"])
    return render(
        request,
        "datasets",
        user,
        datasets=datasets,
        options=options,
        splits=SPLITS,
        limit_mb=service.settings.upload_limit_mb,
    )
