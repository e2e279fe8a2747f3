"""The page on which a user labels the target rows that would help most."""

from fastapi import APIRouter, Request, Response

from sweepd.api.auth import Caller
from sweepd.api.context import Id, Served, reading
from sweepd.server.labelling.target import check_takes_labels
from sweepd.web.experiments import best_so_far
from sweepd.web.rendering import render

router = APIRouter()


@router.get("/experiments/{id}/labels")
def labels_page(request: Request, id: Id, service: Served, user: Caller) -> Response:
    with reading(service, id) as (connection, record):
        check_takes_labels(record)
        answer = best_so_far(connection, record)
    return render(request, "labels", user, e=service.describe(record), best=answer)
