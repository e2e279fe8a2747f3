"""Real tables whose rows fall into related tasks, read from `SWEEPD_TEST_DATA`/tables."""

import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.datasets import load_svmlight_file

MOST_ROWS = 1500
"""Of one task."""
ADULT = "age employer weight school years married job kin race sex gain loss hours country income"


def _labelled(features, label, task):
    return features.assign(label=np.asarray(label), task=task)


def _heart(folder):
    table = pd.read_csv(folder / "heart.csv")
    return _labelled(table.drop(columns=["id", "dataset", "num"]), table.num > 0, table.dataset)


def _wine(folder):
    for colour in ("red", "white"):
        table = pd.read_csv(folder / f"winequality-{colour}.csv", header=None)
        yield _labelled(table.iloc[:, :-1], table.iloc[:, -1] >= 6, colour)


def _defects(folder):
    for file in sorted(folder.glob("defects/*.csv")):
        table = pd.read_csv(file)
        yield _labelled(table.iloc[:, 3:-1], table.bug > 0, file.stem)


def _landmine(folder):
    cells = loadmat(folder / "landmine.mat")
    for i, (x, y) in enumerate(zip(cells["feature"][0], cells["label"][0], strict=True)):
        yield _labelled(pd.DataFrame(x), y[:, 0] > 0, f"field{i + 1}")


def _adult(folder):
    table = pd.read_csv(
        folder / "adult.csv", names=ADULT.split(), na_values="?", skipinitialspace=True
    )
    kinds = table.employer.str.extract("(Private|Self|gov)")[0].dropna()
    table = table.loc[kinds.index]
    return _labelled(table.drop(columns=["employer", "income"]), table.income == ">50K", kinds)


def _penguins(folder):
    table = pd.read_csv(folder / "penguins.csv").dropna(subset="body_mass_g")
    return _labelled(table.drop(columns=["species", "island"]), table.species, table.island)


def _gas(folder):
    for file in sorted(folder.glob("gas/*.dat")):
        x, y = load_svmlight_file(io.BytesIO(re.sub(rb";\S+", b"", file.read_bytes())))
        yield _labelled(pd.DataFrame(x.toarray()), y.astype(int), file.stem)


FAMILIES = {
    "heart": _heart,
    "wine": _wine,
    "defects": _defects,
    "gas": _gas,
    "landmine": _landmine,
    "adult": _adult,
    "penguins": _penguins,
}
HELD_OUT = ("landmine", "adult", "penguins")
"""The families that played no part in choosing the tabular network's defaults."""


def table(name):
    """The family's columns with their blanks and categories, then `label` and `task`.

    Repeated rows are dropped, so that no model gains by having seen a test row.
    """
    parts = FAMILIES[name](Path(os.environ["SWEEPD_TEST_DATA"]) / "tables")
    rows = parts if isinstance(parts, pd.DataFrame) else pd.concat(parts, ignore_index=True)
    rows = rows.rename(columns=lambda column: column if isinstance(column, str) else f"x{column}")
    rows = rows.drop_duplicates(rows.columns[:-2]).sample(frac=1, random_state=0)
    return rows.groupby("task").head(MOST_ROWS).sort_index().reset_index(drop=True)


def load(name):
    """Finite float32 rows with categories one-hot, class indices, task indices and task names."""
    rows = table(name)
    features = rows.drop(columns=["label", "task"])
    numbers = features.select_dtypes("number")
    blanks = numbers.isna().loc[:, lambda blank: blank.any()]
    parts = [numbers.fillna(numbers.median()), blanks]
    parts += [pd.get_dummies(features[column]) for column in features if column not in numbers]
    task, names = pd.factorize(rows.task, sort=True)
    x = np.hstack([part.to_numpy(np.float32) for part in parts])
    return x, pd.factorize(rows.label, sort=True)[0], task, list(names)


def halves(task, seed=0):
    """True for the test rows: a random half of each task."""
    places = pd.Series(task).sample(frac=1, random_state=seed).groupby(task).cumcount()
    return places.sort_index().to_numpy() % 2 == 1
