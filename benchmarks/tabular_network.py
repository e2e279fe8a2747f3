"""One Epi-ConMTL fit with no search, beside an untuned forest that is told the task.

    python -m benchmarks.tabular_network [--seeds 3]

Both are fitted on half of each task and scored on the other half, by the mean accuracy over tasks.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.multitask_tables import FAMILIES, halves, load
from sweepd_spaces.multitask import EpiConMTLParams
from sweepd_trainers import Context, Shape, TrainingData
from sweepd_trainers.multitask.episodic import EpiConMTL
from sweepd_trainers.profiler import profile


def predictions(x, y, task, test, seed):
    classes, tasks = int(y.max()) + 1, int(task.max()) + 1
    told = np.hstack([x, np.eye(tasks)[task]])
    forest = RandomForestClassifier(random_state=seed).fit(told[~test], y[~test])
    yield "forest", forest.predict(told[test])
    data = profile(x, np.flatnonzero(~test), None, classes=classes, tasks=tasks)
    for name, given in ("defaults", {}), ("task_input", {"task_input": True}):
        params = EpiConMTLParams.resolve(given, data)
        trainer = EpiConMTL(params, Shape(x.shape[1:], classes, tasks), Context(seed=seed))
        trainer.start(TrainingData(x[~test], y[~test], task[~test]))
        for _ in range(params.steps()):
            trainer.step()
        yield name, trainer.predict(x[test], task[test]).argmax(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    rows = {}
    for seed in range(parser.parse_args().seeds):
        for family in FAMILIES:
            x, y, task, _ = load(family)
            test = halves(task, seed)
            rows[family, seed] = {
                name: 100 * float(pd.Series(found == y[test]).groupby(task[test]).mean().mean())
                for name, found in predictions(x, y, task, test, seed)
            }
            print(family, seed, rows[family, seed], flush=True)
    means = pd.DataFrame(rows).T.groupby(level=0, sort=False).mean()
    means.loc["mean"] = means.mean()
    print(means.round(1).to_string())


if __name__ == "__main__":
    main()
