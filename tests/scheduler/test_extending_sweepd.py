"""The metric and the trainer that docs/architecture.md adds, run as they are written there."""

import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np

from sweepd_spaces import Declaration, Params, catalog
from sweepd_spaces.metrics import METRICS, Metric
from sweepd_trainers import Trainer

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


def test_a_metric_is_one_declaration_and_a_trainer_one_with_a_class(local, monkeypatch):
    metric, trainer = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    module = ModuleType("sweepd_trainers.baselines.centroid")
    vars(module).update(np=np, Declaration=Declaration, Params=Params, Trainer=Trainer)
    exec(trainer, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(catalog.trainers(), "centroid", module.CENTROID)
    monkeypatch.setitem(METRICS, "mcc", eval(metric, {"Metric": Metric}))

    data = {"dataset": "two-gaussians", "tasks": ["source"]}
    best = local.best(local.run(trainer="centroid", data=data, objectives=[{"metric": "mcc"}]))
    assert best.objective.metric == "val_mcc" and best.score > 0.8 and best.test.mcc > 0.8
    assert "test Matthews correlation" in best.verdict
