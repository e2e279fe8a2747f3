"""The target rows whose labels would help most, from the outputs that are stored."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from sweepd.errors import Conflict
from sweepd.records import LabelRecord
from sweepd.results.given_labels import target_labels
from sweepd.results.ranking import Ranking
from sweepd.server.labelling.target import Target
from sweepd.store.files import OUTPUTS, ExperimentFiles
from sweepd_trainers.active.pool import Pool
from sweepd_trainers.active.questions import choose
from sweepd_trainers.outputs import Outputs

MOST_PAIRS = 3
"""Of those that share a target, whose doubts are added up."""


def questions(
    target: Target,
    ranking: Ranking,
    files: ExperimentFiles,
    given: Sequence[LabelRecord],
    count: int,
) -> list[tuple[int, int]]:
    """Each one's task, and its position in the data set. Of several targets, the next question
    is always about the one that has the fewest labels."""
    problem, labels = target.splits.problem, target_labels(target.splits, given)
    outputs, scores = _stored(ranking, files)
    by_target = defaultdict(list)
    for i, part in enumerate(problem.parts):
        by_target[part.test.index[0]].append(i)
    turns = []
    for first, *_ in by_target.values():
        labelled = np.isin(problem.parts[first].test.index, labels.index)
        left = min(count, (target.nameable(first) & ~labelled).sum())
        turns += [(labelled.sum() + turn, first) for turn in range(left)]
    order, asked = [task for _, task in sorted(turns)[:count]], {}
    for first in set(order):
        index = problem.parts[first].test.index
        pools = [
            Pool(problem, i, outputs, scores, labels) for i in by_target[index[0]][:MOST_PAIRS]
        ]
        rows = choose(problem, pools, target.nameable(first), order.count(first))
        asked[first] = iter(index[rows].tolist())
    return [(task, next(asked[task])) for task in order]


def _stored(ranking: Ranking, files: ExperimentFiles) -> tuple[list[Outputs], list[float]]:
    """In the order that the search gave them, whatever labels have chosen since."""
    outputs, scores = [], []
    for entry in sorted(ranking.entries, key=lambda entry: (entry.standing, entry.trial.number)):
        path = files.of_trial(entry.model_trial.number, OUTPUTS)
        # Most trials keep none, and a search that goes on may drop them at any moment.
        with suppress(Conflict):
            outputs.append(files.read_outputs(path))
            scores.append(entry.score or 0.0)
    if not outputs:
        raise Conflict("none of its trials' outputs can be read; restore them, or fork it")
    return outputs, scores
