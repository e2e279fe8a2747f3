"""Multipart uploads, streamed to a folder as they arrive."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from sweepd import limits
from sweepd.api.bodies import chunks
from sweepd.data.parts import ReadOptions, Upload, naming_options
from sweepd.errors import Invalid, TooLarge
from sweepd.spec import parsing
from sweepd_spaces.strict import FieldError

MULTIPART = "multipart/form-data"
LISTS = ("ignore", "keep", "kind", "unlabelled")
_ESCAPES = {"%22": '"', "%0D": "\r", "%0A": "\n"}
"""How browsers and HTTP clients write these in a part's name."""


@dataclass
class Form:
    files: list[Upload] = field(default_factory=list)
    values: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def take(self, name: str) -> str | None:
        values = self.values.pop(name, [])
        if len(values) > 1:
            message = f"it is given {len(values)} times, and takes one value"
            raise parsing.from_fields([FieldError(name, None, message)])
        return next(iter(values), None)

    def options(self) -> ReadOptions:
        """The values that have not been taken."""
        given = {n: self.values[n] if n in LISTS else self.take(n) for n in list(self.values)}
        return parsing.validate(ReadOptions, given)


class _Receiver:
    """Writes each part to a file named by its position, never by the sender."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.complete = folder, False
        self.headers: list[bytearray] = []
        self._file: Any = None

    def on_part_begin(self) -> None:
        if len(self.headers) >= limits.UPLOAD_PARTS:
            raise TooLarge(f"more than {limits.UPLOAD_PARTS} parts; send many files as one zip")
        self.headers.append(bytearray())
        self._file = (self.folder / str(len(self.headers) - 1)).open("wb")

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self.headers[-1] += data[start:end]

    def on_header_end(self) -> None:
        self.headers[-1] += b"\n"

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._file.write(data[start:end])

    def on_part_end(self) -> None:
        if self._file:
            self._file.close()

    def on_end(self) -> None:
        self.complete = True


async def receive(request: Request, folder: Path, limit: int) -> Form:
    """Query parameters count as text fields."""
    media, parameters = parse_options_header(request.headers.get("content-type"))
    if media != MULTIPART.encode() or b"boundary" not in parameters:
        raise Invalid(f"send the files as {MULTIPART}, as `curl -F` does")
    receiver = _Receiver(folder)
    callbacks: Any = {name: getattr(receiver, name) for name in dir(receiver) if name[:3] == "on_"}
    try:
        parser = MultipartParser(parameters[b"boundary"], callbacks)
        async for chunk in chunks(request, limit):
            await run_in_threadpool(parser.write, chunk)
    except FormParserError as error:
        raise Invalid(f"not valid {MULTIPART}: {error}") from None
    finally:
        receiver.on_part_end()
    if not receiver.complete:
        raise Invalid("the upload was cut short; nothing was stored")
    form = Form()
    for name, value in request.query_params.multi_items():
        form.values[name].append(value)
    with naming_options():
        for position, headers in enumerate(receiver.headers):
            _add(form, folder / str(position), bytes(headers))
        if not form.files:
            raise Invalid("the request holds no file")
    return form


def _add(form: Form, path: Path, headers: bytes) -> None:
    disposition = next((h for h in headers.split(b"\n") if h.startswith(b"form-data")), b"")
    given = {k: _unescaped(v) for k, v in parse_options_header(disposition)[1].items()}
    name = given.get(b"name", "")
    if b"filename" in given:
        form.files.append(Upload.from_field(name, path, given[b"filename"][-200:]))
    elif path.stat().st_size > limits.UPLOAD_TEXT_BYTES:
        raise TooLarge(f"the field {name[:100]!r} is too long for text; send it as a file")
    else:
        form.values[name].append(path.read_bytes().decode(errors="replace"))


def _unescaped(value: bytes) -> str:
    return re.sub("|".join(_ESCAPES), lambda m: _ESCAPES[m[0]], value.decode(errors="replace"))


def described(texts: dict[str, Any], required: list[str]) -> dict[str, Any]:
    """The OpenAPI description of such a body."""
    file = {"type": "string", "format": "binary"}
    options = ReadOptions.model_json_schema()["properties"]
    return {
        "schema": {
            "type": "object",
            "properties": texts | {"file": file} | options,
            "required": [*required, "file"],
        }
    }
