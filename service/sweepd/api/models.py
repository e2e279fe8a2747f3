"""The best model: its file and its predictions."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from pydantic_core import to_json

from sweepd import limits
from sweepd.api import uploads
from sweepd.api.bodies import described, whole
from sweepd.api.context import TABLES, Id, Served, TableFormat, attachment, download, reading
from sweepd.api.waiting import result_of
from sweepd.data.dataset import Damaged
from sweepd.data.manifest import Manifest
from sweepd.records import ExperimentRecord
from sweepd.scheduler.ipc import ModelFile
from sweepd.server import json_rows, predicting
from sweepd.server.example_rows import example_row
from sweepd.server.model_queue import Job
from sweepd.server.predicting import Answers
from sweepd.server.service import Service
from sweepd.spec import parsing
from sweepd.views import Embedding, Predictions, Rows, TestPrediction

router = APIRouter(prefix="/experiments/{id}", tags=["models"])

_FIELDS = {"task": {"type": "string"}, "probabilities": {"type": "boolean"}}
_FILES = {uploads.MULTIPART: uploads.described(_FIELDS, [])}


@router.get(
    "/model", response_class=FileResponse, responses={200: {"content": {"application/zip": {}}}}
)
def get_model(id: Id, service: Served) -> Response:
    """A zip of `model.json` and `weights.safetensors`, for `sweepd_trainers.Model.load`."""
    path = service.models.file(id).path
    return FileResponse(path, headers=attachment(f"{id}-model.zip"), media_type="application/zip")


@router.get("/predictions", response_model=list[TestPrediction], responses=TABLES)
def get_predictions(
    id: Id, service: Served, format: TableFormat = "csv", probabilities: bool = False
) -> Response:
    """For the target or test rows, in the order and label names of the user's files.
    `probabilities` adds a column `p:CLASS` for each class. A row that you labelled has your
    label, and is marked in a column `given`."""
    header, rows = service.models.test_predictions(id, probabilities)
    if format == "json":
        return JSONResponse([dict(zip(header, row, strict=True)) for row in rows])
    return download(f"{id}-predictions", header, rows, format)


@router.post(
    "/predict",
    response_model=Predictions,
    openapi_extra=described(Rows, {"rows": [[-1, -1], [2, 0]]}, **_FILES),
)
async def predict(
    id: Id, request: Request, service: Served, probabilities: bool = False
) -> Response:
    """Classify new rows sent as JSON, or uploaded tables, arrays, images or archives. A row
    that has the data set's domain column is answered for its own task, unless you give `task`."""
    model = await run_in_threadpool(service.models.check_predicts, id)
    if request.headers.get("content-type", "").startswith(uploads.MULTIPART):
        with service.datasets.scratch() as folder:
            form = await uploads.receive(request, folder, service.settings.upload_limit_mb * 2**20)
            job, columns = await run_in_threadpool(_files_job, service, id, model, form, folder)
    else:
        body = await whole(request, limits.ROWS_BODY_BYTES)
        job, columns = await run_in_threadpool(_rows_job, service, id, model, body, probabilities)
    reply = _reply(await result_of(job, request), columns)
    return StreamingResponse(reply, media_type="application/json")


@router.get("/predict/example", response_model_exclude_defaults=True)
def get_predict_example(id: Id, service: Served) -> Rows:
    """A body for `predict`, with one made-up row of the shape that this model takes."""
    service.models.check_predicts(id)
    record, manifest = _learned_from(service, id)
    by_pair = record.spec.data and record.spec.data.pairs
    row, (task, *_) = example_row(manifest), record.resolved.tasks
    if manifest.domain_column and isinstance(row, dict) and record.resolved.family == "multitask":
        row[manifest.domain_column] = task
    return Rows(rows=[row], task=task if by_pair else None)


@router.get("/embedding")
async def get_embedding(id: Id, request: Request, service: Served) -> Embedding:
    """A sample of the test rows as the best model represents them, laid flat by t-SNE."""
    return await result_of(await run_in_threadpool(service.models.embedding_job, id), request)


def _learned_from(service: Service, key: str) -> tuple[ExperimentRecord, Manifest]:
    with reading(service, key) as (_, record):
        return record, service.datasets.get(record.dataset or "")


def _rows_job(
    service: Service, key: str, model: ModelFile, body: bytes, probabilities: bool
) -> tuple[Job[Answers], dict[str, Any]]:
    """With the fields of `Predictions` that come from the rows."""
    from sweepd.data.prediction import ids_in

    parts, given = json_rows.read(body)
    probabilities, ids = probabilities or given.probabilities, None
    # A model outlives damage to its data set, which only names the id column here.
    with suppress(Damaged):
        named = parts[0].json.lstrip("[ \t\r\n").startswith("{")
        if named and (column := _learned_from(service, key)[1].id_column):
            ids = ids_in((row for part in parts for row in json.loads(part.json)), column)
    steps = predicting.predict(model, [part.json for part in parts], given.task, probabilities)
    same = model, probabilities, hashlib.sha256(body).digest()
    return Job(steps, len(parts), same), {"ids": ids}


def _files_job(
    service: Service, key: str, model: ModelFile, form: uploads.Form, folder: Path
) -> tuple[Job[Answers], dict[str, Any]]:
    from sweepd.data.prediction import read_rows

    fields = {name: text for name in _FIELDS if (text := form.take(name)) is not None}
    given = parsing.validate(Rows, {"rows": form.files, **fields})
    _, manifest = _learned_from(service, key)
    rows, names, ids, domains = read_rows(form.files, manifest, form.options(), folder)
    parts = predicting.batches(rows)
    steps = predicting.predict(model, parts, given.task, given.probabilities, domains)
    return Job(steps, len(parts)), {"names": names, "ids": ids}


def _reply(answers: Answers, columns: dict[str, Any]) -> Iterator[bytes]:
    """`Predictions` as JSON, a piece at a time."""
    columns = columns | {"predictions": answers.labels, "classes": answers.classes}
    columns |= {"tasks": answers.tasks}
    for i, name in enumerate(Predictions.model_fields):
        yield f'{"," if i else "{"}"{name}":'.encode()
        if name == "probabilities" and answers.probabilities:
            for j, batch in enumerate(answers.probabilities):
                yield (b"," if j else b"[") + to_json(batch.tolist(), inf_nan_mode="null")[1:-1]
            yield b"]"
        else:
            yield to_json(columns.get(name), inf_nan_mode="null")
    yield b"}"
