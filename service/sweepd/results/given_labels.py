"""The labels that a user gave, as the trainers take them."""

from collections.abc import Sequence

import numpy as np

from sweepd.data.splits.splits import Splits
from sweepd.records import LabelRecord
from sweepd_trainers.active.pool import TargetLabels


def target_labels(splits: Splits, given: Sequence[LabelRecord]) -> TargetLabels:
    """`given` is in the order of the rows. Of the data set's own labels, none is read."""
    dataset, problem = splits.dataset, splits.problem
    known = {label: i for i, label in enumerate(problem.classes)}
    segments = sorted(
        (s.start, d.name) for d in dataset.manifest.domains for s in d.splits.values()
    )
    starts = [start for start, _ in segments]

    def domain(position: int) -> str:
        return segments[int(np.searchsorted(starts, position, "right")) - 1][1]

    return TargetLabels(
        index=np.array([record.position for record in given], int),
        y=np.array(
            [known.get(dataset.manifest.classes[record.label], -1) for record in given], int
        ),
        groups=np.array(dataset.groups, np.int32),
        validated=frozenset(
            i
            for i, part in enumerate(problem.parts)
            if part.scored and domain(part.scored.index[0]) == domain(part.test.index[0])
        ),
    )
