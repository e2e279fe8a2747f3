"""Cutting `{rows, task}` into batches of rows that stay text.

As Python lists, rows take up to 100 times the memory of their JSON, so only one batch is ever that.
"""

import json
import re
from typing import Any, NamedTuple

from sweepd import limits
from sweepd.errors import Invalid, TooLarge
from sweepd.spec import parsing
from sweepd.views import Rows

BATCH_CHARACTERS = 2**16

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\n\r]*")
_OPENING = re.compile(r"(?:\s*\[){0,8}")


class Batch(NamedTuple):
    rows: int
    json: str


def read(body: bytes) -> tuple[list[Batch], Rows]:
    """The rows in batches, and the other fields."""
    try:
        batches, fields = _object(body.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Invalid(f"not valid JSON: {cause}") from None
    return batches, parsing.validate(Rows, fields)


def _object(text: str) -> tuple[list[Batch], dict[str, Any]]:
    batches: list[Batch] = []
    fields: dict[str, Any] = {}
    mark, at = _mark(text, 0, "{")
    while mark != "}" and len(fields) <= len(Rows.model_fields):
        _mark(text, at, '"')
        key, at = _value(text, at)
        if key in fields:
            raise Invalid(f"the key {key[:100]!r} is given twice; keep one")
        _, at = _mark(text, at, ":")
        if key == "rows" and text.startswith("[", at):
            batches, at = _batches(text, at + 1)
            fields[key] = batches[:1] if batches[0].rows else []
        else:
            fields[key], at = _value(text, at)
        mark, at = _mark(text, at, ",}")
    if mark == "}" and at < len(text):
        raise json.JSONDecodeError("Extra data", text, at)
    return batches, fields


def _batches(text: str, start: int) -> tuple[list[Batch], int]:
    """Of the array whose first row is at `start`, with the position after it."""
    depth = _OPENING.match(text, start)[0].count("[")  # type: ignore[index]
    row_end = re.compile(rf"(?:\]\s*){{{depth}}}," if depth else r"\}\s*,")
    batches, reach = list[Batch](), BATCH_CHARACTERS
    while True:
        limit = min(len(text), start + limits.ROW_CHARACTERS)
        guess = row_end.search(text, start + reach, limit)
        end = guess.end() - 1 if guess else limit
        piece = f"[{text[start:end]}{']' if guess else ''}"
        try:
            # A guess that lies inside a row leaves a bracket or a string open, and so fails.
            rows, used = _DECODER.raw_decode(piece)
        except json.JSONDecodeError as error:
            if guess:
                reach *= 2
                continue
            if limit < len(text) and error.pos > len(piece) - BATCH_CHARACTERS:
                raise _too_long() from None
            raise json.JSONDecodeError(error.msg, text, start + error.pos - 1) from None
        # A model takes text for the path of an image, which here would be one of the server's.
        if str in set(map(type, rows)):
            raise Invalid("rows: each row is a list of values, or a mapping from column names")
        if batches and not rows:
            raise json.JSONDecodeError("Expecting a row", text, start)
        batches.append(Batch(len(rows), piece[:used]))
        if used < len(piece) or not guess:
            return batches, start + used - 1
        start, reach = end + 1, BATCH_CHARACTERS


def _value(text: str, at: int) -> tuple[Any, int]:
    try:
        value, used = _DECODER.raw_decode(text[at : at + BATCH_CHARACTERS])
    except json.JSONDecodeError as error:
        raise json.JSONDecodeError(error.msg, text, at + error.pos) from None
    return value, at + used


def _mark(text: str, at: int, marks: str) -> tuple[str, int]:
    """The next character, which has to be one of `marks`, and where what follows it begins."""
    at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
    if not text.startswith(tuple(marks), at):
        hint = '; send {"rows": [...]}' * (marks in '{"')
        raise json.JSONDecodeError(f"Expecting {' or '.join(marks)}{hint}", text, at)
    return text[at], _SPACE.match(text, at + 1).end()  # type: ignore[union-attr]


def _too_long() -> TooLarge:
    size = limits.ROW_CHARACTERS // 2**20
    return TooLarge(f"a row is longer than the limit of {size} MiB of JSON; send it as a file")
