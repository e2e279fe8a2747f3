"""The shift between source and target, in words and with the user's names for the classes."""

from sweepd_spaces import Params
from sweepd_trainers.contract import Context
from sweepd_trainers.finishing.request import FinishRequest
from sweepd_trainers.fitting import PartData, trainer_inputs
from sweepd_trainers.problem import sorted_order

MOST_PAIRS = 30
MOST_CLASSES = 8
"""Beyond which only those whose shares changed most are named."""


def shift_notes(request: FinishRequest, params: Params, context: Context) -> dict[str, str]:
    """`params` say what features images are turned into."""
    from sweepd_trainers.selection.shift import diagnose

    problem, classes = request.problem, request.problem.classes
    if len(problem.parts) > MOST_PAIRS:
        return {}
    inputs, kinds = trainer_inputs(problem, params, context), dict[str, list[str]]()
    for i, part in enumerate(problem.parts):
        data = PartData(problem, i, inputs, params, context).training(request.metrics[0])
        shift = diagnose(data, len(classes), context)
        kinds.setdefault(shift.kind, []).append(part.tasks[0])
    if len(problem.parts) > 1:
        return {"shift": "; ".join(f"{kind}: {', '.join(pairs)}" for kind, pairs in kinds.items())}
    target, source = shift.class_shares, [(data.y == c).mean() for c in range(len(classes))]
    moved = sorted(range(len(classes)), key=lambda c: -abs(target[c] - source[c]))[:MOST_CLASSES]
    shares = ", ".join(
        f"{classes[c]} {target[c]:.0%} ({source[c]:.0%})"
        for c in sorted_order(classes)
        if c in moved
    )
    which = "class shares" if len(classes) <= MOST_CLASSES else "most changed class shares"
    return {"shift": f"{shift.sentence} Estimated {which}, with the source's: {shares}."}
