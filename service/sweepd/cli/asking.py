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
IMAGE_SIDE = 48
"""In characters, each two pixels high."""
SHOWN_VALUES = 60


def ask(client: Labels, key: str, count: int) -> None:
    """A skipped row is replaced by another. What was typed is sent however the asking ends."""
    if count > limits.QUESTIONS:
        raise Invalid(f"--count is at most {limits.QUESTIONS}; ask again for more")
    rows = client.questions(key, min(2 * count + 10, limits.QUESTIONS), details=True)
    if not rows:
        raise Conflict("every target row has a label already")
    classes, at = client.labels(key).classes, 0
    answers: dict[int, Label] = {}
    output.note(f"Classes: {', '.join(map(output.cell, classes))}")
    output.note(f"Type a class or its start. Enter skips, {BACK} goes back, {STOP} stops.", "dim")
    try:
        while len(answers) < count and at < len(rows):
            _show(rows[at], f"{len(answers) + 1} of {count}")
            while len(found := _matching(typed := _typed(), classes)) != 1:
                if typed in (SKIP, BACK, STOP):
                    break
                choices = ", ".join(map(output.cell, found or classes))
                output.note(f"{typed!r} names no one class; type one of {choices}", "yellow")
            if len(found) == 1:
                answers[at] = found[0]
            elif typed == BACK:
                answers.pop(at := max(at - 1, 0), None)
                continue
            elif typed == STOP:
                break
            at += 1
    except EOFError:
        pass
    finally:
        if answers:
            client.add_labels(key, [(rows[i].task, rows[i].row, a) for i, a in answers.items()])
            output.note(f"Stored {len(answers)} label{'s' * (len(answers) > 1)}.")
    if not answers:
        raise Invalid("no label was typed, so nothing has changed")


def _typed() -> str:
    output.console(stderr=True).print("label> ", end="")
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()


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
