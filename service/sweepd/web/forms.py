"""The pages that add things: an experiment, or a data set. Their fields come from the schemas."""

from contextlib import suppress
from functools import cache
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from sweepd.api import system
from sweepd.api.auth import Caller
from sweepd.api.context import Filter, Served
from sweepd.data.manifest import Manifest
from sweepd.data.parts import SPLITS, ReadOptions
from sweepd.data.splits.pairs import evident_target
from sweepd.errors import Conflict
from sweepd.spec import AUTO, Spec
from sweepd.web.rendering import render
from sweepd_spaces.declaration import MEAN_METRIC
from sweepd_spaces.metrics import METRICS

router = APIRouter()

_AUTO: dict[str, Any] = {
    "name": AUTO,
    "family": "any",
    "summary": "One search across the methods and baselines that suit the data.",
    "parameters": {},
    "default_space": {},
    "metrics": {"seconds": "", "worst_task": ""},
}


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
    request: Request,
    service: Served,
    user: Caller,
    trainer: Filter = None,
    dataset: Filter = None,
    family: Literal["adaptation", "multitask"] | None = None,
) -> Response:
    datasets = _newest_first(service)
    chosen = service.datasets.get(dataset) if dataset else next(iter(datasets), None)
    info = _AUTO if trainer in (None, AUTO) else dict(system.trainer(trainer or "", service))
    target = None
    with suppress(Conflict):  # the preview says how it is damaged
        target = chosen and evident_target(service.datasets.open(chosen.name))
    if chosen and len(chosen.domains) == 1:
        family = "multitask"
    asked = (
        (family or ("adaptation" if target else "multitask")) if info["family"] == "any" else None
    )
    return render(
        request,
        "new",
        user,
        trainers=system.trainers(service).items,
        trainer=info,
        parameters=_controls(info["parameters"]),
        family=asked or info["family"],
        target=target,
        datasets=datasets,
        dataset=chosen,
        controls=_spec_controls(),
        not_objectives=("step", "task:NAME", *MEAN_METRIC.values(), *METRICS),
    )


@router.get("/datasets")
def datasets_page(request: Request, service: Served, user: Caller) -> Response:
    options = _controls(ReadOptions.model_json_schema()["properties"])
    return render(
        request,
        "datasets",
        user,
        datasets=_newest_first(service),
        damaged=service.datasets.damaged(),
        submitter=service.datasets.submitter,
        options=options,
        splits=SPLITS,
        limit_mb=service.settings.upload_limit_mb,
    )
