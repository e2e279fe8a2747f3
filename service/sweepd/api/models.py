"""The best model: its file and its predictions."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse
from pydantic import ValidationError

from sweepd import limits
from sweepd.api import uploads
from sweepd.api.bodies import described, whole
from sweepd.api.context import TABLES, Id, Served, TableFormat, attachment, download, reading
from sweepd.server.service import Service
from sweepd.spec import parsing
from sweepd.views import Embedding, Predictions, Rows, TestPrediction

router = APIRouter(prefix="/experiments/{id}", tags=["models"])

_FILES = {uploads.MULTIPART: uploads.described({"task": {"type": "string"}}, [])}


@router.get(
    "/model", response_class=FileResponse, responses={200: {"content": {"application/zip": {}}}}
)
def get_model(id: Id, service: Served) -> Response:
    """A zip of `model.json` and `weights.safetensors`, for `sweepd_trainers.Model.load`."""
    path = service.models.file(id)
    return FileResponse(path, headers=attachment(f"{id}-model.zip"), media_type="application/zip")


@router.get("/predictions", response_model=list[TestPrediction], responses=TABLES)
def get_predictions(id: Id, service: Served, format: TableFormat = "csv") -> Response:
    """For the target or test rows, in the order and label names of the user's files."""
    rows = service.models.test_predictions(id)
    header = list(TestPrediction.model_fields)[: len(rows[0])]
    if format == "json":
        return JSONResponse([dict(zip(header, row, strict=True)) for row in rows])
    return download(f"{id}-predictions", header, rows, format)


@router.post("/predict", openapi_extra=described(Rows, {"rows": [[-1, -1], [2, 0]]}, **_FILES))
async def predict(id: Id, request: Request, service: Served) -> Predictions:
    """Classify new rows sent as JSON, or uploaded tables, arrays, images or archives."""
    await run_in_threadpool(service.models.check_predicts, id)
    if request.headers.get("content-type", "").startswith(uploads.MULTIPART):
        with service.datasets.scratch() as folder:
            form = await uploads.receive(request, folder, service.settings.upload_limit_mb * 2**20)
            return await run_in_threadpool(_predict_files, service, id, form, folder)
    body = await whole(request, limits.ROWS_BODY_BYTES)
    return await run_in_threadpool(_predict_rows, service, id, body)


@router.get("/embedding")
def get_embedding(id: Id, service: Served) -> Embedding:
    """A sample of the test rows as the best model represents them, laid flat by t-SNE."""
    return service.models.embedding(id)


def _predict_rows(service: Service, key: str, body: bytes) -> Predictions:
    try:
        given = Rows.model_validate_json(body)
    except ValidationError as error:
        raise parsing.invalid(error.errors()) from None
    return Predictions(predictions=service.models.predict(key, given.rows, given.task))


def _predict_files(service: Service, key: str, form: uploads.Form, folder: Path) -> Predictions:
    from sweepd.data.prediction import read_rows

    with reading(service, key) as (_, record):
        manifest = service.datasets.get(record.dataset or "")
    task = form.take("task")
    rows, names = read_rows(form.files, manifest, form.options(), folder)
    return Predictions(predictions=service.models.predict(key, rows, task), names=names)
