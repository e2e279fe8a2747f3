"""What all views share."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from sweepd_spaces import Value

T = TypeVar("T")
_DESCRIBED = not BaseModel.model_config.get("defer_build")
"""Docstrings are parsed from source for the API's schema, which a short command never shows."""


class View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=_DESCRIBED, from_attributes=True)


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
