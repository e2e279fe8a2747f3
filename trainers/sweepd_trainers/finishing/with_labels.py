"""The experiment's model, once the user has labelled some of the target's rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sweepd_spaces import catalog
from sweepd_spaces.metrics import METRICS
from sweepd_trainers.active import estimate
from sweepd_trainers.active.pair import PairFit, fit_pair, heaviest
from sweepd_trainers.active.pool import Pool, TargetLabels
from sweepd_trainers.calibration import Calibration
from sweepd_trainers.contract import Array, Context
from sweepd_trainers.finishing import averaging, training
from sweepd_trainers.finishing.request import Entry, Finished, FinishRequest
from sweepd_trainers.fitting import PartData, trainer_inputs
from sweepd_trainers.metrics import Scorer
from sweepd_trainers.model import Model, nest
from sweepd_trainers.outputs import ClassScores, Outputs, joined

BASELINE = -1
"""The number of an entry that is no trial."""


@dataclass(frozen=True)
class Relabelled:
    model: bytes | None
    outputs: Outputs
    held_out: Outputs
    """The same, but that each labelled row, and its group, is answered without its label."""
    members: list[tuple[Entry, float]]
    """With their mean weight. A trial is first, and then the weightiest."""
    accuracy: tuple[float, float, float]
    """The estimate, and its 95% interval."""


def finish_with_labels(
    request: FinishRequest,
    without: Finished,
    labels: TargetLabels,
    slow: Collection[int],
    context: Context,
) -> Relabelled:
    """`without` is what `finish` made. A trial in `slow` is trained again only if it leads."""
    problem, entries = request.problem, _candidates(request, without)

    def pools(outputs: Sequence[Outputs]) -> dict[int, Pool]:
        scores = [entry.score for entry in entries]
        return {
            i: Pool(problem, i, outputs, scores, labels)
            for i, part in enumerate(problem.parts)
            if np.isin(part.test.index, labels.index).any()
        }

    stored = pools([entry.outputs for entry in entries])
    costly = np.array([entry.model is None and entry.number in slow for entry in entries])
    overall = np.mean([pool.weights(pool.likelihoods()) for pool in stored.values()], axis=0)
    trials = np.array([entry.number != BASELINE for entry in entries])
    # A result names a trial, and pairs that have no label keep the leader.
    needed = [int((overall * trials).argmax())] + [0] * (len(stored) < len(problem.parts))
    chosen = list(dict.fromkeys([needed[0], *heaviest(overall, costly), *needed]))
    runs = {m: training.as_it_was(entries[m], request, context) for m in chosen}
    outputs = [runs[m].outputs if m in runs else e.outputs for m, e in enumerate(entries)]
    fits = {
        i: fit_pair(
            pool,
            chosen,
            costly,
            None if request.refit is False else _rows(request, entries[chosen[0]], i, context),
            labels.groups[pool.index],
            request.metrics[0] if METRICS[request.metrics[0]].balanced else None,
            Scorer(problem.classes, problem.positive),
        )
        for i, pool in pools(outputs).items()
    }
    served, held_out = (_outputs(request, outputs[0], fits, held) for held in (False, True))
    weights = np.mean([fit.weights for fit in fits.values()], axis=0)
    return Relabelled(
        _model(runs, fits, len(problem.parts)),
        served,
        held_out,
        [(entries[m], float(weights[m])) for m in chosen],
        estimate.accuracy(_checked(held_out.test, labels)),
    )


def _candidates(request: FinishRequest, without: Finished) -> list[Entry]:
    """One run of each configuration, and the baselines that are not among them."""
    runs: dict[int, Entry] = {}
    for entry in request.entries:
        # Outputs with no probabilities are no use for mixing, so their trial runs again if chosen.
        kept = entry if entry.outputs.calibrated else replace(entry, model=None)
        runs.setdefault(entry.number if entry.confirms is None else entry.confirms, kept)
    entries = list(runs.values())
    tried = {entry.trainer for entry in entries} | {"commonest"}
    return entries + [
        Entry(BASELINE, run.trainer, run.params, 0, run.score, run.outputs)
        for run in without.baselines
        if run.trainer not in tried and run.score is not None
    ]


def _rows(request: FinishRequest, entry: Entry, part: int, context: Context) -> PartData:
    params = catalog.find(entry.trainer).params.model_validate(entry.params)
    inputs = trainer_inputs(request.problem, params, context)
    return PartData(request.problem, part, inputs, params, context)


def _outputs(
    request: FinishRequest, leader: Outputs, fits: dict[int, PairFit], held_out: bool
) -> Outputs:
    parts, first = [], 0
    for i, part in enumerate(request.problem.parts):
        rows = slice(first, first := first + len(part.test.index))
        answers = leader.test.scores[rows], leader.test.predicted[rows]
        if fit := fits.get(i):
            answers = fit.held_out if held_out else fit.answers
        parts.append((i, ClassScores(part.test.index, part.test.task, *answers)))
    return Outputs(joined(parts), calibrated=True)


def _checked(test: ClassScores, labels: TargetLabels) -> list[estimate.Checked]:
    confidence = test.scores[np.arange(len(test.row)), test.predicted]
    starts, checked = np.flatnonzero(np.diff(test.task)) + 1, []
    sides = (np.split(side, starts) for side in (test.row, test.predicted, confidence))
    for index, predicted, sure in zip(*sides, strict=True):
        given = np.flatnonzero(np.isin(index, labels.index))
        right = predicted[given] == labels.y[np.searchsorted(labels.index, index[given])]
        checked.append(estimate.Checked(sure, given, right, index[given]))
    return checked


def _model(runs: dict[int, training.Trained], fits: dict[int, PairFit], parts: int) -> bytes | None:
    if not all(any(run.model.states) for run in runs.values()):
        return None
    decisions: list[Array | None] = [
        fits[i].decision if i in fits else runs[0].model.decision(i) for i in range(parts)
    ]
    models = [_weighted(run.model, m, fits) for m, run in runs.items()]
    model = averaging.average_models(models, [1] * len(models), decisions)
    corrections = [fits[i].correction if i in fits else {} for i in range(parts)]
    return Model(model.card, model.weights | Model.correction_state(corrections)).to_bytes()


def _weighted(model: Model, member: int, fits: dict[int, PairFit]) -> Model:
    """A trial's model as it counts in each pair."""
    members, states = [], []
    for own, state in zip(model.card.members, model.states, strict=True):
        if fit := fits.get(own.part):
            calibration = _raised(own.calibration, float(fit.powers[member]))
            weight = own.weight * float(fit.weights[member])
            own = own.model_copy(update={"weight": weight, "calibration": calibration})
        if fit or member == 0:
            members.append(own)
            states.append(state)
    return Model(model.card.model_copy(update={"members": tuple(members)}), nest(states))


def _raised(calibration: Calibration, power: float) -> Calibration:
    bias = calibration.bias and tuple(power * each for each in calibration.bias)
    return calibration.model_copy(update={"scale": power * calibration.scale, "bias": bias})
