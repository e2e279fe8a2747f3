"""How users name the files of a data set, and say how to read them."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal, Self, get_args

from pydantic import Field, field_validator

from sweepd.errors import Invalid, TooLarge
from sweepd_spaces.schema import DateOrder
from sweepd_spaces.strict import Strict, unknown

Split = Literal["train", "val", "test"]
SPLITS: dict[str, Split] = {split: split for split in get_args(Split)}
SPLIT_WORDS: dict[str, Split] = {
    **SPLITS,
    "training": "train",
    "valid": "val",
    "validation": "val",
    "testing": "test",
}
"""How files, folders and variables name the splits."""
BARE_FIELD = "file"
KINDS = ("number", "category", "boolean", "date")
_OPTION = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")


class ReadOptions(Strict):
    """Settles what the files leave open. Most files need none of it."""

    label: str | None = Field(None, description="The column or variable that holds the labels.")
    domain_column: str | None = Field(None, description="The column that names each row's domain.")
    group: str | None = Field(
        None, description="The column whose rows of one value stay on one side of every split."
    )
    id: str | None = Field(None, description="The column to return beside predictions.")
    ignore: list[str] = Field([], description="Columns that are not features.")
    keep: list[str] = Field([], description="Columns that are features, whatever they look like.")
    kind: list[str] = Field(
        [], description="COLUMN=KIND, where KIND is number, category, boolean or date."
    )
    unlabelled: list[str] | None = Field(
        None, description="Labels that mean 'no label'; `blank` if only an empty cell does."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    header: bool | None = Field(None, description="Whether a table has a row of column names.")
    delimiter: str | None = Field(
        None, min_length=1, max_length=1, description="The character between a table's cells."
    )
    decimal: Literal[".", ","] | None = Field(None, description="A table's decimal mark.")
    dates: DateOrder | None = Field(None, description="How to read a date such as 01/02/2024.")
    encoding: str = Field("utf-8", max_length=40, description="A text table's encoding.")
    features: str | None = Field(
        None, description="The variable of a .mat, .npz or HDF5 file that holds the samples."
    )
    samples: Literal["rows", "columns"] | None = Field(
        None, description="Whether the samples of a matrix are its rows or its columns."
    )
    pixels: bool | None = Field(
        None, description="Whether an array of three or four dimensions holds pictures."
    )
    layout: Literal["domains", "classes"] | None = Field(
        None, description="What the top folders of an image folder or archive stand for."
    )
    credit: str | None = Field(None, max_length=2000, description="Who made the data.")

    @field_validator("kind")
    @classmethod
    def _check_kinds(cls, given: list[str]) -> list[str]:
        for column, _, kind in (text.rpartition("=") for text in given):
            if not column:
                raise ValueError("write COLUMN=KIND, such as zip=category")
            if kind.strip() not in KINDS:
                raise ValueError(unknown("kind", kind, KINDS))
        return given

    @property
    def kinds(self) -> list[tuple[str, str]]:
        return [(name, kind.strip()) for name, _, kind in (k.rpartition("=") for k in self.kind)]


@contextmanager
def naming_options() -> Iterator[None]:
    """Gives a reader's error the field at fault: the first `option` that it names, or the file."""
    try:
        yield
    except (Invalid, TooLarge) as error:
        named = [m[1] for m in _OPTION.finditer(str(error)) if m[1] in ReadOptions.model_fields]
        problem = {"field": (named or [BARE_FIELD])[0], "value": None, "message": str(error)}
        error.problems = error.problems or [problem]
        raise


def as_flags(message: str) -> str:
    """A message or note with its options written as the command line takes them."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        if match[1] not in ReadOptions.model_fields:
            return match[0]
        if value in (None, "true", "false"):
            return f"--no-{name}" if value == "false" else f"--{name}"
        return f"--{name}={shlex.quote(value)}"

    return _OPTION.sub(flag, message)


@dataclass(frozen=True)
class Upload:
    """One file or folder. Messages call it `filename`, and never show `path`."""

    path: Path
    filename: str
    domain: str | None = None
    split: Split | None = None
    implied_domain: str | None = None
    """What its name says beside the names of the other files."""

    @property
    def own_domain(self) -> str:
        """The domain of its rows, unless the file itself names theirs."""
        return self.domain or self.implied_domain or PurePath(self.filename).stem

    @property
    def field(self) -> str:
        """The name of its multipart field: `DOMAIN`, `DOMAIN:SPLIT` or `file`."""
        if self.domain is None:
            return BARE_FIELD
        if self.split or self.domain == BARE_FIELD or ":" in self.domain:
            return f"{self.domain}:{self.split or ''}"
        return self.domain

    @classmethod
    def from_field(cls, field: str, path: Path, filename: str) -> Self:
        if field == BARE_FIELD:
            return cls(path, filename)
        return cls(path, filename, *_domain_and_split(field))


def parse_part(text: str) -> Upload:
    """Read `DOMAIN=PATH`, `DOMAIN:SPLIT=PATH` or `PATH`. It looks at the disk: for clients only."""
    field, equals, rest = text.partition("=")
    named = bool(equals) and "/" not in field and not Path(text).exists()
    domain, split = _domain_and_split(field) if named else (None, None)
    given = rest if named else text
    path = Path(given).expanduser()
    if not given or not path.exists():
        raise Invalid(f"there is no file or folder {given!r}")
    return Upload(path, path.name if path.is_file() else path.resolve().name, domain, split)


def _domain_and_split(field: str) -> tuple[str, Split | None]:
    domain, _, split = field.rpartition(":") if ":" in field else (field, "", "")
    if not domain.strip():
        raise Invalid(f"{field[:100]!r} names no domain; give the file a domain, or no split")
    if split and split not in SPLITS:
        raise Invalid(unknown("split", split, SPLITS))
    return domain.strip(), SPLITS.get(split)
