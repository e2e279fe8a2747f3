"""Which parameters decide how well a trial does."""

from collections.abc import Mapping, Sequence

import numpy as np

from sweepd.records import TrialRecord
from sweepd_spaces import Objective

LEAST_TRIALS = 10
LEAST_EXPLAINED = 0.1
BROKEN = ("failed", "diverged")


def importance(
    trials: Sequence[TrialRecord],
    objective: Objective,
    positions: Mapping[str, Sequence[float | None]],
) -> tuple[dict[str, float], float]:
    """Each parameter's share, largest first, and the R² on trials left out. There are no shares
    if that is too low to tell from chance.

    `positions` holds, for each parameter, where each trial lies in [0, 1], or None if it does not
    use it. A random forest predicts each trial's rank, so that one wild score cannot decide the
    result, and a share is the fit lost when that parameter is shuffled. A trial that was stopped
    ranks below those that went further, and one that failed or diverged ranks last.
    """
    from scipy.stats import rankdata
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.inspection import permutation_importance

    standings = [_standing(trial, objective) for trial in trials]
    places = {standing: place for place, standing in enumerate(sorted(set(standings)))}
    if len(places) == 1:
        return {}, 0.0
    ranks = rankdata([places[standing] for standing in standings])
    inputs = np.nan_to_num(np.array(list(positions.values()), dtype=float).T, nan=-1)
    forest = RandomForestRegressor(50, min_samples_leaf=2, oob_score=True, random_state=0)
    explained = float(forest.fit(inputs, ranks).oob_score_)
    if explained < LEAST_EXPLAINED:
        return {}, explained
    lost = permutation_importance(forest, inputs, ranks, n_repeats=3, random_state=0)
    shares = lost.importances_mean.clip(0)
    found = zip(positions, (shares / shares.sum()).tolist(), strict=True)
    return dict(sorted(found, key=lambda item: -item[1])), explained


def _standing(trial: TrialRecord, objective: Objective) -> tuple[int, int, float]:
    if trial.state in BROKEN:
        return (0, 0, 0)
    score = objective.signed(trial.metrics)
    return (2, 0, score) if trial.state == "completed" else (1, trial.steps, score)
