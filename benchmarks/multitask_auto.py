"""`trainer: auto` on real multi-task tables, beside untuned scikit-learn models.

    python -m benchmarks.multitask_auto [FAMILY ...] [--seeds 3] [--trainer auto]

Half of each task is the test split. sweepd gets the raw table and a spec that names only the data
set; the others get it filled and one-hot, are told the task, and are fitted on the other half.
"""

import argparse
import contextlib
import io
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import multitask_tables
from sweepd.data.parts import ReadOptions, parse_part
from tests.support.simulation import Simulation

OTHERS = {
    "logistic": lambda: make_pipeline(StandardScaler(), linear_model.LogisticRegression()),
    "svm": lambda: make_pipeline(StandardScaler(), svm.SVC()),
    "forest": lambda: ensemble.RandomForestClassifier(random_state=0),
    "extra-trees": lambda: ensemble.ExtraTreesClassifier(random_state=0),
    "boosting": lambda: ensemble.HistGradientBoostingClassifier(random_state=0),
}


def others(family, seed):
    x, y, task, names = multitask_tables.load(family)
    x, test = np.hstack([x, np.eye(len(names))[task]]), multitask_tables.halves(task, seed)
    for name, make in OTHERS.items():
        right = make().fit(x[~test], y[~test]).predict(x[test]) == y[test]
        yield name, 100 * pd.Series(right).groupby(task[test]).mean().mean()


def search(family, seed, trainer, folder):
    table, simulation = multitask_tables.table(family), Simulation(folder)
    test = multitask_tables.halves(multitask_tables.load(family)[2], seed)
    table.assign(split=np.where(test, "test", "train")).to_csv(folder / "t.csv", index=False)
    features = [column for column in table if column not in ("label", "task")]
    options = ReadOptions(label="label", domain_column="task", keep=features)
    simulation.datasets.add("table", [parse_part(str(folder / "t.csv"))], options)
    started = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        key = simulation.run(trainer=trainer, data={"dataset": "table"}, search={"seed": seed})
    best = simulation.best(key)
    print(family, seed, best.trainer, best.notes, flush=True)
    return {trainer: 100 * best.test.accuracy, "CPU s": time.process_time() - started}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("families", nargs="*", default=list(multitask_tables.FAMILIES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trainer", default="auto")
    parser.add_argument("--keep", type=Path, help="a new folder in which the experiments stay")
    arguments, rows = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        for seed in range(arguments.seeds):
            for family in arguments.families:
                folder = Path(arguments.keep or temporary) / f"{family}-{seed}"
                rows[family, seed] = dict(others(family, seed))
                rows[family, seed] |= search(family, seed, arguments.trainer, folder)
                print({name: round(float(v), 2) for name, v in rows[family, seed].items()})
    means = pd.DataFrame(rows).T.groupby(level=0, sort=False).mean()
    means.loc["mean"] = means.mean()
    print(means.round(2).to_string())


if __name__ == "__main__":
    main()
