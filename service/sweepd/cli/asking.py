"""Showing target rows at the terminal, and reading their labels."""

import base64
import io
import sys
from collections.abc import Sequence

from rich.columns import Columns
from rich.text import Text

from sweepd import limits
from sweepd.cli import output
from sweepd.client.labels import Labels
from sweepd.errors import Conflict, Invalid
from sweepd.views.labels import Label, Question, RowDetails

SKIP, BACK, STOP = "", "<", "."
ROUND = 5
IMAGE_SIDE = 48
"""In characters, each two pixels high."""
SHOWN_VALUES = 60


def ask(client: Labels, key: str, count: int) -> None:
    """A few rows at a time, so that each answer sharpens the later questions. A skipped row is
    replaced by another. What was typed is stored however the asking ends."""
    rows: list[Question] = []
    answers: dict[int, Label] = {}
    stored: dict[int, Label] = {}

    def store() -> None:
        if new := [(rows[i].task, rows[i].row, a) for i, a in answers.items() - stored.items()]:
            client.add_labels(key, new)
        for i in stored.keys() - answers.keys():
            client.remove_label(key, rows[i].row, rows[i].task)
        stored.clear()
        stored.update(answers)

    def more() -> list[Question]:
        store()
        wanted = min(len(rows) - len(answers) + ROUND, limits.QUESTIONS)
        seen = {(row.task, row.row) for row in rows}
        found = client.questions(key, wanted, details=True)
        return [row for row in found if (row.task, row.row) not in seen][:ROUND]

    rows += more()
    if not rows:
        raise Conflict("every target row has a label already")
    classes, at = client.labels(key).classes, 0
    output.note(f"Classes: {', '.join(map(output.cell, classes))}")
    output.note(f"Type a class or its start. Enter skips, {BACK} goes back, {STOP} stops.", "dim")
    try:
        while at < len(rows):
            _show(rows[at], f"{len(answers) + 1} of {count}")
            found, command = _answer(classes)
            if found is not None:
                answers[at] = found
            if command == STOP or len(answers) == count:
                break
            if command == BACK:
                answers.pop(at := max(at - 1, 0), None)
            elif (at := at + 1) == len(rows):
                rows += more()
    finally:
        store()
    if not answers:
        raise Invalid("no label was typed, so nothing has changed")


def _answer(classes: Sequence[Label]) -> tuple[Label | None, str | None]:
    """A class, or else a command."""
    while True:
        output.console(stderr=True).print("label> ", end="")
        if not (line := sys.stdin.readline()):
            return None, STOP
        if len(found := _matching(typed := line.strip(), classes)) == 1:
            return found[0], None
        if typed in (SKIP, BACK, STOP):
            return None, typed
        choices = ", ".join(map(output.cell, found or classes))
        output.note(f"{typed!r} names no one class; type one of {choices}", "yellow")


def _matching(typed: str, classes: Sequence[Label]) -> list[Label]:
    """A whole name comes before a start. Numbers are never completed."""
    folded = typed.casefold()
    named = [(str(label), label) for label in classes]
    return (
        [label for name, label in named if name == typed]
        or [label for name, label in named if name.casefold() == folded]
        or [
            label
            for name, label in named
            if typed[:1].isalpha() and name.casefold().startswith(folded)
        ]
    )


def _show(question: Question, progress: str) -> None:
    details = question.details or RowDetails()
    about = "".join(f", {name}" for name in (details.id, details.file) if name is not None)
    output.note("")
    output.note(f"{progress}: row {question.row} of {question.task}{about}", "bold")
    if details.image and output.console(stderr=True).color_system:
        output.console(stderr=True).print(_picture(details.image))
    values = [
        Text.assemble((output.clean(f"{name} "), "dim"), "-" if v is None else output.clean(str(v)))
        for name, v in details.values.items()
    ]
    output.console(stderr=True).print(Columns(values[:SHOWN_VALUES], padding=(0, 3)))
    if values[SHOWN_VALUES:]:
        output.note("and more, which `sweepd questions` writes", "dim")


def _picture(url: str) -> Text:
    from PIL import Image

    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")
    width = min(IMAGE_SIDE, output.console(stderr=True).width, image.width)
    image = image.resize((width, 2 * max(1, min(width * image.height // image.width, 80) // 2)))
    text = Text()
    for y in range(0, image.height, 2):
        for x in range(width):
            upper, lower = (f"rgb{image.getpixel((x, y + i))}".replace(" ", "") for i in (0, 1))
            text.append("▀", f"{upper} on {lower}")
        text.append("\n")
    return text
