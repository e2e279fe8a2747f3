"""The target rows whose labels would help most, from the outputs that are stored."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from sweepd.errors import Conflict
from sweepd.records import LabelRecord
from sweepd.results.ranking import Ranking
from sweepd.server.labelling.target import Target
from sweepd.store.files import OUTPUTS, ExperimentFiles


def questions(
    target: Target,
    ranking: Ranking,
    files: ExperimentFiles,
    given: Sequence[LabelRecord],
    count: int,
) -> list[tuple[int, int]]:
    """Each one's task, and its position in the data set."""
    stored, answers = files.trials_with(OUTPUTS), []
    for entry in ranking.entries:
        if entry.model_trial.number in stored:
            with suppress(Conflict):
                path = files.of_trial(entry.model_trial.number, OUTPUTS)
                answers.append(files.read_outputs(path).test.predicted)
    test = target.splits.test
    dissent = (np.array(answers) != answers[0]).mean(axis=0)
    asked: dict[int, int] = {}
    labelled = {record.position for record in given}
    for i in np.argsort(-dissent, kind="stable"):
        if len(asked) < count and test.index[i] not in labelled:
            asked.setdefault(int(test.index[i]), int(test.task[i]))
    return [(task, position) for position, task in asked.items()]
