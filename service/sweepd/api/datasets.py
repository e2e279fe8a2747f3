"""Data sets."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from sweepd.api import uploads
from sweepd.api.auth import Caller
from sweepd.api.context import Served
from sweepd.data.manifest import DamagedDataset, Manifest
from sweepd.data.store import check_name
from sweepd.server.access import OWNER
from sweepd.spec import parsing
from sweepd.views.datasets import Datasets
from sweepd_spaces.strict import FieldError

router = APIRouter(prefix="/datasets", tags=["data sets"])

_BODY = {uploads.MULTIPART: uploads.described({"name": {"type": "string"}}, ["name"])}


@router.post(
    "", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _BODY}}
)
async def add_dataset(request: Request, service: Served, user: Caller) -> Manifest:
    """Store all of the files or none. Each file's field is named `DOMAIN`, `DOMAIN:SPLIT`, or
    `file` for one that names its own domains. The reply says what was understood."""
    if "name" in request.query_params:
        check_name(request.query_params["name"])
    with service.datasets.scratch() as folder:
        form = await uploads.receive(request, folder, service.settings.upload_limit_mb * 2**20)
        if (name := form.take("name")) is None:
            raise parsing.from_fields([FieldError("name", None, "give the data set a name")])
        submitter = None if user.name == OWNER else user.name
        add = service.datasets.add
        return await run_in_threadpool(add, name, form.files, form.options(), submitter)


@router.get("")
def list_datasets(service: Served) -> Datasets:
    found = list(service.datasets.survey())
    items = [manifest for manifest in found if isinstance(manifest, Manifest)]
    damaged = [dataset for dataset in found if isinstance(dataset, DamagedDataset)]
    return Datasets(items=items, total=len(items), damaged=damaged)


@router.get("/{name}")
def get_dataset(name: str, service: Served) -> Manifest:
    return service.datasets.get(name)


@router.delete("/{name}", status_code=204)
def delete_dataset(name: str, service: Served) -> None:
    """Refused while any experiment uses it."""
    service.lifecycle.delete_dataset(name)
