"""The searches on which samplers, widths and stopping rules are judged."""

import os
from contextlib import suppress
from pathlib import Path

from benchmarks import multitask_tables
from sweepd.data.benchmarks.built_in import BUILT_IN
from sweepd.data.store import DatasetStore, ReadOptions, Upload
from sweepd.errors import NotFound


def _log(low, high):
    return {"low": low, "high": high, "log": True}


WIDE_NETWORK = {
    "params": {"epochs": 20, "members": 1, "bins": 0},
    "space": {
        "optimizer": {"choices": ["adam", "adamw"]},
        "lr": _log(1e-5, 0.1),
        "weight_decay": _log(1e-6, 0.1),
        "dropout": {"low": 0, "high": 0.7},
        "hidden": _log(16, 256),
        "layers": {"low": 1, "high": 3},
    },
}
"""As people write a space for a network of their own, with no recipe to stay near."""
WIDE_MTUDA = {"space": {f"gamma_{x}": _log(0.01, 100) for x in "aidm"}}


def _tasks(dataset, trainer, rows=None, validation=None, **more):
    data = {"dataset": dataset, "folds": 1, "train_size": rows, "validation_size": validation}
    return {"trainer": trainer, "data": data, **more}


def _pair(dataset, source, target, **more):
    data = {"dataset": dataset, "source": source, "target": target}
    return {"trainer": "mtuda-rls", "data": data, "selection": "oracle", **more}


def _stepped(spec):
    return spec | {"params": spec["params"] | {"recipe": "paper"}}


DESIGN = {
    "gas, wide network": _tasks("gas", "pooled", 100, **WIDE_NETWORK),
    "wine, wide network": _tasks("wine", "pooled", 300, **_stepped(WIDE_NETWORK)),
    "mini-digits, epi-conmtl": _tasks(
        "mini-digits", "epi-conmtl", 50, params={"epochs": 16, "channels": 8}
    ),
    "surf webcam to dslr": _pair("surf", "webcam", "dslr"),
    "surf amazon to webcam, wide": _pair("surf", "amazon", "webcam", **WIDE_MTUDA),
    "wine, boosting": _tasks("wine", "boosting"),
}
HELD_OUT = {
    "adult, wide network": _tasks("adult", "pooled", 200, **WIDE_NETWORK),
    "surf, wide network": _tasks("surf", "pooled", 0.2, **_stepped(WIDE_NETWORK)),
    "wine, epi-conmtl": _tasks("wine", "epi-conmtl", 500),
    "digits, epi-conmtl": _tasks(
        "digits", "epi-conmtl", 50, 150, params={"epochs": 12, "channels": 8}
    ),
    "surf dslr to caltech": _pair("surf", "dslr", "caltech"),
    "gas batch 1 to 4, wide": _pair("gas", "batch1", "batch4", **WIDE_MTUDA),
    "adult, boosting": _tasks("adult", "boosting"),
}
"""These played no part in choosing the defaults."""
PROBLEMS = DESIGN | HELD_OUT

_FILES = {
    "surf": {
        domain: f"office_caltech_surf/{name}_SURF_L10.mat"
        for domain, name in zip(
            ("amazon", "caltech", "dslr", "webcam"),
            ("amazon", "Caltech10", "dslr", "webcam"),
            strict=True,
        )
    },
    "digits": {task: f"digits/{task}_val.npz" for task in ("mnist", "mnist_m", "svhn")},
}


def store(datasets: DatasetStore, name: str) -> None:
    with suppress(NotFound):
        if name in BUILT_IN or datasets.get(name):
            return
    if name in _FILES:
        folder = Path(os.environ["SWEEPD_TEST_DATA"])
        datasets.add(name, [Upload(folder / f, f, domain) for domain, f in _FILES[name].items()])
        return
    with datasets.scratch() as folder:
        multitask_tables.table(name).to_csv(path := folder / "table.csv", index=False)
        options = ReadOptions(label="label", domain_column="task")
        datasets.add(name, [Upload(path, path.name, None)], options)
