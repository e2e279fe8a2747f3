"""A label that a user gave for a target row."""

from typing import NamedTuple


class LabelRecord(NamedTuple):
    position: int
    """Of the row in the data set. Pairs that share a target share its labels."""
    task: int
    """The position, among the experiment's tasks, of the one under which it was given."""
    label: int
    """A position among the data set's classes."""
