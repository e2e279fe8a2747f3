"""What routes are handed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import Depends, Path, Query, Request, Response

from sweepd import limits
from sweepd.records import ExperimentRecord
from sweepd.results import exports
from sweepd.server.service import Service
from sweepd.store import experiments
from sweepd.store.database import Connection

PREFIX = "/api/v1"


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]
Id = Annotated[str, Path(description="The experiment's id.")]
Limit = Annotated[int, Query(ge=0, le=limits.PAGE)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
TableFormat = Annotated[
    Literal["csv", "xlsx", "json"],
    Query(description="In CSV, text that could run as a formula gets a leading apostrophe."),
]
TABLES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media: {} for media in exports.MEDIA.values()}}
}
Filter = Annotated[str | None, Query(max_length=200, pattern=r"^[^\x00]*$")]


@contextmanager
def reading(service: Service, key: str) -> Iterator[tuple[Connection, ExperimentRecord]]:
    with service.database.read() as connection:
        yield connection, experiments.get(connection, key)


def attachment(filename: str) -> dict[str, str]:
    """`filename` is made of ids and fixed words, never of users' text."""
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def download(
    stem: str, header: Sequence[str], rows: Iterable[Sequence[object]], format: exports.Format
) -> Response:
    content = exports.table(header, rows, format)
    return Response(content, 200, attachment(f"{stem}.{format}"), exports.MEDIA[format])
