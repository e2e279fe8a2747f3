"""Printing. Results go to standard output and all else to standard error; text stays text."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic_core import to_jsonable_python

from sweepd.errors import Invalid
from sweepd.results import formatting

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NARROW = re.compile("[ -~\xae-\u02ff\u2010-\u2027]*")
"""Latin letters and punctuation, which take one cell each."""
MOST_NAMES = 12
UNBROKEN = 20
"""A column up to this wide is never wrapped."""
FITTED_ROWS = 500
"""Fitting a table to the terminal takes a millisecond a row, so a longer one is only aligned."""

os.umask(_UMASK := os.umask(0o077))


def terminal(stderr: bool = False) -> "Console | None":
    """None for a pipe or a file, for which Rich need not be imported."""
    return console(stderr) if (sys.stderr if stderr else sys.stdout).isatty() else None


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def clean(text: str, keep: str = "") -> str:
    """With the characters that a terminal would obey written as escapes."""
    return _CONTROL.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def cell(value: object) -> str:
    if isinstance(value, bool | float):
        return formatting.value(value)
    if isinstance(value, Mapping):
        return ", ".join(f"{cell(name)}: {cell(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(cell, value))}]"
    return "" if value is None else clean(str(value))


def when(moment: datetime | None) -> str | None:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M") if moment else None


def some(names: Sequence[object]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if names[MOST_NAMES:] else ""
    return ", ".join(map(str, names[:MOST_NAMES])) + more


def say(text: str = "", style: str = "", stderr: bool = False) -> None:
    if screen := terminal(stderr):
        screen.out(clean(text), style=style or None, highlight=False)
    else:
        print(clean(text), file=sys.stderr if stderr else sys.stdout, flush=True)


def note(text: str, style: str = "") -> None:
    """Work goes on though nobody reads of it any more, as under `2>&1 | head`."""
    try:
        say(text, style, stderr=True)
    except BrokenPipeError:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stderr.fileno())


def _width(text: str) -> int:
    if text.isascii() or _NARROW.fullmatch(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    lines = [[cell(value) for value in row] for row in chain([header] if header else [], rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    # Rich would squeeze a table of many columns until digits and whole columns were lost.
    least, screen = sum(min(width, UNBROKEN) + 2 for width in widths), terminal()
    if screen is None or least > screen.width or len(lines) > FITTED_ROWS:
        padded = (
            "  ".join(t + " " * (w - _width(t)) for t, w in zip(line, widths, strict=True))
            for line in lines
        )
        write("".join(f"{line.rstrip()}\n" for line in padded))
        return
    from rich.table import Table
    from rich.text import Text

    shown = Table(box=None, show_header=bool(header), pad_edge=False, header_style="dim")
    for name, width in zip(lines[0] if lines else (), widths, strict=True):
        shown.add_column(Text(name), overflow="fold", no_wrap=width <= UNBROKEN)
    for line in lines[bool(header) :]:
        shown.add_row(*map(Text, line))
    screen.print(shown)


def fields(values: Mapping[str, object]) -> None:
    """Names beside values, less those that are empty."""
    table(None, (pair for pair in values.items() if pair[1] not in (None, "", [], {})))


def to_json(result: object, indent: int | None = 2) -> str:
    return json.dumps(to_jsonable_python(result), indent=indent) + "\n"


def result(value: T, as_json: bool, show: Callable[[T], object]) -> None:
    if as_json:
        write(to_json(value))
    else:
        show(value)


@contextmanager
def users_file(path: Path) -> Iterator[None]:
    """A new file gets the user's usual mode, though a server in this process keeps its private."""
    new = not path.exists()
    yield
    if new:
        path.chmod(0o666 & ~_UMASK)


def write(text: str | bytes, path: Path | None = None) -> None:
    """A document, exactly as it is unless a terminal is to show it."""
    if path:
        with users_file(path):
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        note(f"Wrote {path}")
    elif isinstance(text, bytes):
        if sys.stdout.isatty():
            raise Invalid("a terminal cannot show this file; give --out")
        sys.stdout.buffer.write(text)
    else:
        shown = clean(text.replace("\r\n", "\n"), keep="\n\t") if sys.stdout.isatty() else text
        sys.stdout.buffer.write(shown.encode(errors="replace"))
        sys.stdout.flush()


@contextmanager
def busy(doing: str) -> Iterator[None]:
    """A spinner, on a terminal."""
    from rich.text import Text

    screen = terminal(stderr=True)
    with screen.status(Text(clean(doing))) if screen else nullcontext():
        yield
