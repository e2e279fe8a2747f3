"""How users name the files of a data set, and say how to read them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field

from sweepd.errors import Invalid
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


class ReadOptions(Strict):
    """Settles what the files leave open. Most files need none of it."""

    label: str | None = Field(None, description="The column or variable that holds the labels.")
    domain_column: str | None = Field(None, description="The column that names each row's domain.")
    ignore: list[str] = Field([], description="Columns that are not features.")
    keep: list[str] = Field([], description="Columns that are features, whatever they look like.")
    unlabelled: list[str] | None = Field(
        None, description="Labels that mean 'no label'; `blank` if only an empty cell does."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    header: bool | None = Field(None, description="Whether a table has a row of column names.")
    delimiter: str | None = Field(
        None, min_length=1, max_length=1, description="The character between a table's cells."
    )
    decimal: Literal[".", ","] | None = Field(None, description="A table's decimal mark.")
    encoding: str = Field("utf-8", max_length=40, description="A text table's encoding.")
    features: str | None = Field(
        None, description="The variable of a .mat or .npz file that holds the samples."
    )
    samples: Literal["rows", "columns"] | None = Field(
        None, description="Whether the samples of a matrix are its rows or its columns."
    )
    layout: Literal["domains", "classes"] | None = Field(
        None, description="What the top folders of an image folder or archive stand for."
    )
    credit: str | None = Field(None, max_length=2000, description="Who made the data.")


@dataclass(frozen=True)
class Upload:
    """One file or folder. Messages call it `filename`, and never show `path`."""

    path: Path
    filename: str
    domain: str | None = None
    split: Split | None = None

    @property
    def field(self) -> str:
        """The name of its multipart field: `DOMAIN`, `DOMAIN:SPLIT` or `file`."""
        if self.domain is None:
            return BARE_FIELD
        if self.split or self.domain == BARE_FIELD:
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
    domain, _, split = field.partition(":")
    if not domain.strip():
        raise Invalid(f"{field[:100]!r} names no domain; write DOMAIN=PATH or DOMAIN:SPLIT=PATH")
    if split and split not in SPLITS:
        raise Invalid(unknown("split", split, SPLITS))
    return domain.strip(), SPLITS.get(split)
