"""What each column of a table holds, and what it is for."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

Kind = Literal["number", "category", "boolean", "date", "text"]
Role = Literal["feature", "label", "domain", "split", "id", "group", "ignored"]
DateOrder = Literal["day-first", "month-first"]


class Column(BaseModel):
    name: str
    kind: Kind = "number"
    role: Role = "feature"
    blanks: int = Field(default=0, description="A feature's cells that hold no value.")
    categories: list[str] = Field(default=[], description="Stored as their positions here.")
    dates: DateOrder | None = Field(default=None, description="How 01/02/2024 is read.")
    lacking: list[str] = Field(default=[], description="Domains in which it has no value at all.")
    reason: str | None = Field(default=None, description="Why it is not a feature.")


def features(table: Iterable[Column]) -> list[Column]:
    return [column for column in table if column.role == "feature"]


def column_key(name: object) -> str:
    """Column names match whatever their case and spacing."""
    return " ".join(str(name).split()).casefold()


def unique_names(names: Iterable[str]) -> list[str]:
    """A repeated name becomes `name.1`, `name.2`, ..., as in pandas."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    unique = []
    for name in names:
        given = name
        while name and column_key(name) in taken:
            repeats[column_key(given)] += 1
            name = f"{given}.{repeats[column_key(given)]}"
        taken.add(column_key(name))
        unique.append(name)
    return unique
