"""The list of data sets."""

from sweepd.data.manifest import DamagedDataset, Manifest
from sweepd.views.base import Page


class Datasets(Page[Manifest]):
    damaged: list[DamagedDataset]
    """Those whose files cannot be read. They are not among `items`."""
