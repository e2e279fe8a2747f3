"""What all views share."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from sweepd_spaces import Value

T = TypeVar("T")


class View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class Page(View, Generic[T]):
    # Each `Page[X]` would look for docstrings in the source of whatever line names it.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    total: int


class Problem(View):
    field: str
    value: Value
    message: str


class Error(View):
    detail: str
    problems: list[Problem] = []
