"""Target rows to label, and the labels given."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from sweepd import limits
from sweepd.api import uploads
from sweepd.api.bodies import described, whole
from sweepd.api.context import TABLES, Filter, Id, Served, TableFormat, download
from sweepd.results.exports import Format
from sweepd.server.labelling import sheet
from sweepd.spec import parsing
from sweepd.views import Experiment, GivenLabels, NewLabel, NewLabels, Question, Questions

router = APIRouter(prefix="/experiments/{id}", tags=["labels"])

Details = Annotated[bool, Query(description="Add each row's values or image. Tables always do.")]
_EXAMPLE = {"labels": [{"task": "target", "row": 0, "label": 1}]}
_FILES = {uploads.MULTIPART: uploads.described({}, [])}


@router.get("/questions", response_model=Questions, responses=TABLES)
def get_questions(
    id: Id,
    service: Served,
    count: Annotated[int, Query(ge=1, le=limits.QUESTIONS)] = 20,
    details: Details = False,
    format: TableFormat = "json",
) -> Questions | Response:
    """The target rows whose labels would help most. A table has an empty column `label`, to fill
    in and post to `labels`."""
    items = service.labeller.questions(id, count, details or format != "json")
    return Questions(items=items) if format == "json" else _table(f"{id}-questions", items, format)


@router.get("/labels", response_model=GivenLabels, responses=TABLES)
def get_labels(
    id: Id, service: Served, details: Details = False, format: TableFormat = "json"
) -> GivenLabels | Response:
    """The labels given so far, and the classes."""
    given = service.labeller.given(id, details or format != "json")
    return given if format == "json" else _table(f"{id}-labels", given.items, format)


@router.post("/labels", openapi_extra=described(NewLabels, _EXAMPLE, **_FILES))
async def add_labels(id: Id, request: Request, service: Served) -> Experiment:
    """Store labels, or none if any is at fault; one for a row that has one corrects it. The
    experiment chooses again, and is `completed` when it has. A file is a table with the columns
    `task`, `row` and `label`."""
    if request.headers.get("content-type", "").startswith(uploads.MULTIPART):
        with service.datasets.scratch() as folder:
            form = await uploads.receive(request, folder, limits.LABEL_FILE_BYTES)
            new = await run_in_threadpool(sheet.read, form.files, form.options(), folder)
    else:
        new = await run_in_threadpool(_listed, await whole(request, limits.BODY_BYTES))
    return service.describe(await run_in_threadpool(service.labeller.add, id, new))


@router.delete("/labels/{row}")
def remove_label(
    id: Id, row: Annotated[int, Path(ge=0, lt=2**63)], service: Served, task: Filter = None
) -> Experiment:
    """Take one label back. The experiment chooses again."""
    return service.describe(service.labeller.remove(id, task, row))


@router.delete("/labels")
def remove_labels(id: Id, service: Served) -> Experiment:
    """Take every label back. The experiment chooses again, as it did without them."""
    return service.describe(service.labeller.clear(id))


def _listed(body: bytes) -> list[tuple[str, NewLabel]]:
    labels = parsing.validate(NewLabels, parsing.parse(body)).labels
    return [(f"labels.{i}.", label) for i, label in enumerate(labels)]


def _table(stem: str, items: Sequence[Question], format: Format) -> Response:
    return download(stem, *sheet.table(items), format)
