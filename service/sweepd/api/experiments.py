"""Experiments: submitting them and steering them."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response

from sweepd.api.auth import Caller
from sweepd.api.bodies import Document, described
from sweepd.api.context import Filter, Id, Limit, Offset, Served, reading
from sweepd.records import ExperimentState
from sweepd.spec import Extension, Spec, Text
from sweepd.spec.parsing import validate
from sweepd.store import experiments
from sweepd.views import DryRun, Experiment, Page

router = APIRouter(prefix="/experiments", tags=["experiments"])

_SPEC = described(
    Spec,
    {
        "trainer": "mtuda-rls",
        "data": {"dataset": "two-gaussians", "source": "source", "target": "target"},
        "budget": {"trials": 10},
    },
)
_Key = Annotated[str | None, Header(max_length=200, description="Makes a repeated POST harmless.")]


@router.post("", status_code=201, openapi_extra=_SPEC, responses={200: {"model": Experiment}})
def submit(
    spec: Document, service: Served, user: Caller, response: Response, idempotency_key: _Key = None
) -> Experiment:
    """Queue a spec, written in JSON or YAML. A repeated idempotency key gives 200."""
    key = idempotency_key or None
    record, new = service.lifecycle.submit(validate(Spec, spec), user.name, key, **dict(user.caps))
    response.status_code = 201 if new else 200
    return service.describe(record)


@router.post("/dry-run", openapi_extra=_SPEC)
def dry_run(spec: Document, service: Served) -> DryRun:
    """Check a spec, and show its resolved space and sample configurations. Queues nothing."""
    return service.lifecycle.dry_run(validate(Spec, spec))


@router.get("")
def list_experiments(
    service: Served,
    state: ExperimentState | None = None,
    dataset: Filter = None,
    trainer: Filter = None,
    tag: Annotated[list[Text], Query(max_length=50, description="It has all of them.")] = [],  # noqa: B006
    name: Annotated[Filter, Query(description="A part of its name, in any case.")] = None,
    submitted_by: Filter = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[Experiment]:
    """The newest first."""
    states = [state] if state else []
    wanted: dict[str, Any] = {"dataset": dataset, "trainer": trainer, "submitted_by": submitted_by}
    wanted |= {"tags": tag, "name_holds": name}
    with service.database.read() as connection:
        found = experiments.find(connection, states, limit, offset, **wanted)
        total = experiments.count(connection, states, **wanted)
    return Page(items=[service.describe(record) for record in found], total=total)


@router.get("/{id}")
def get_experiment(id: Id, service: Served) -> Experiment:
    with reading(service, id) as (_, record):
        return service.describe(record)


@router.post("/{id}/pause")
def pause(id: Id, service: Served, user: Caller) -> Experiment:
    """Start no more trials. Long trials stop at their next checkpoint, and go on from it later."""
    return service.describe(service.lifecycle.pause(id, user.name))


@router.post("/{id}/resume")
def resume(id: Id, service: Served) -> Experiment:
    return service.describe(service.lifecycle.resume(id))


@router.post("/{id}/cancel")
def cancel(id: Id, service: Served, user: Caller) -> Experiment:
    """End it. Finished trials and their best model stay, and so does an earlier result."""
    return service.describe(service.lifecycle.cancel(id, user.name))


@router.post("/{id}/extend", openapi_extra=described(Extension, {"trials": 5}))
def extend(id: Id, more: Document, service: Served, idempotency_key: _Key = None) -> Experiment:
    """Add to the budget. A completed experiment goes on from what it has learned, and its
    result stands until there is a new one."""
    extension = validate(Extension, more)
    return service.describe(service.lifecycle.extend(id, extension, idempotency_key))


@router.post(
    "/{id}/fork", status_code=201, openapi_extra=described(None, {"budget": {"trials": 5}})
)
def fork(id: Id, changes: Document, service: Served, user: Caller) -> Experiment:
    """A new experiment, warm-started from this one. Each key given replaces that of its spec."""
    return service.describe(service.lifecycle.fork(id, changes or {}, user.name, **dict(user.caps)))


@router.delete("/{id}", status_code=204)
def delete_experiment(id: Id, service: Served) -> None:
    """Remove an experiment that has ended, with its trials and models."""
    service.lifecycle.delete(id)
