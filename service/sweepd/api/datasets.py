"""Data sets."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from sweepd.api import uploads
from sweepd.api.context import Served
from sweepd.data.manifest import Manifest
from sweepd.data.store import check_name
from sweepd.errors import Invalid
from sweepd.views import Page

router = APIRouter(prefix="/datasets", tags=["data sets"])

_BODY = {uploads.MULTIPART: uploads.described({"name": {"type": "string"}}, ["name"])}


@router.post(
    "", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _BODY}}
)
async def add_dataset(request: Request, service: Served) -> Manifest:
    """Store all of the files or none. Each file's field is named `DOMAIN`, `DOMAIN:SPLIT`, or
    `file` for one that names its own domains. The reply says what was understood."""
    if "name" in request.query_params:
        check_name(request.query_params["name"])
    with service.datasets.scratch() as folder:
        form = await uploads.receive(request, folder, service.settings.upload_limit_mb * 2**20)
        if (name := form.take("name")) is None:
            raise Invalid("give the data set a name, in the field `name`")
        return await run_in_threadpool(service.datasets.add, name, form.files, form.options())


@router.get("")
def list_datasets(service: Served) -> Page[Manifest]:
    items = service.datasets.list()
    return Page(items=items, total=len(items))


@router.get("/{name}")
def get_dataset(name: str, service: Served) -> Manifest:
    return service.datasets.get(name)


@router.delete("/{name}", status_code=204)
def delete_dataset(name: str, service: Served) -> None:
    """Refused while any experiment uses it."""
    service.lifecycle.delete_dataset(name)
