"""Scripts and styles: ours, and those that come in installed packages."""

import gzip
import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, Request, Response

from sweepd.errors import NotFound

router = APIRouter()

_MEDIA = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_PACKAGED = (
    ("plotly", "package_data/plotly.min.js"),
    ("fastapi_swagger", "resources/swagger-ui-bundle.js"),
    ("fastapi_swagger", "resources/swagger-ui.css"),
)


@cache
def _files() -> dict[str, Path]:
    paths = sorted(Path(__file__).with_name("static").iterdir())
    for package, file in _PACKAGED:
        found = find_spec(package)
        assert found and found.origin, f"{package} is not installed"
        paths.append(Path(found.origin).parent / file)
    return {path.name: path for path in paths if path.suffix in _MEDIA}


def folder() -> str:
    """The address of the files. It changes whenever one does, so browsers keep them for good."""
    stamps = [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, _files().values())]
    return f"/static/{hashlib.sha256(repr(stamps).encode()).hexdigest()[:12]}"


@cache
def _compressed(path: Path, modified: int) -> bytes:
    return gzip.compress(path.read_bytes(), 3)


@router.get("/static/{version}/{name}")
def asset(name: str, request: Request) -> Response:
    if (path := _files().get(name)) is None:
        raise NotFound("there is no such file")
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        content, headers["Content-Encoding"] = _compressed(path, path.stat().st_mtime_ns), "gzip"
    else:
        content = path.read_bytes()
    return Response(content, 200, headers, _MEDIA[path.suffix])
