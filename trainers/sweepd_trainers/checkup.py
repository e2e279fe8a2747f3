"""A small trial of each kind, to show that a machine and its devices give the right answers."""

import platform
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from sweepd_spaces import Value, catalog
from sweepd_trainers.contract import Array, Context
from sweepd_trainers.testing import small_problem
from sweepd_trainers.trial import TrialRun

KINDS: dict[str, tuple[str, dict[str, Value]]] = {
    "kernel": ("mtuda-rls", {}),
    "trees": ("boosting", {}),
    "table network": ("epi-conmtl", {"epochs": 10}),
    "adversarial network": ("adv-w", {"epochs": 10}),
    "image network": ("epi-conmtl", {"epochs": 10, "batch_size": 16}),
}
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "lightgbm")
LEAST_ACCURACY, LEAST_AGREEMENT = 0.75, 0.85
"""Networks draw other random numbers on another device, so their answers are not all the same."""


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def check(gpus: int) -> Iterator[dict[str, Any]]:
    """For each kind and device: its accuracy, its agreement with the CPU, and any problem."""
    for kind, (trainer, given) in KINDS.items():
        on_cpu = None
        devices = [f"cuda:{i}" for i in range(gpus)] if catalog.find(trainer).gpu_share else []
        for device in ("cpu", *devices):
            found: dict[str, Any] = {"kind": kind, "trainer": trainer, "device": device}
            start = time.perf_counter()
            try:
                found["accuracy"], answers, notes = _run(trainer, given, "image" in kind, device)
            except Exception as error:
                found["problem"] = f"{type(error).__name__}: {error}"[:500]
            else:
                on_cpu = answers if device == "cpu" else on_cpu
                found["notes"] = notes if device != "cpu" else {}
                if device != "cpu" and on_cpu is not None:
                    found["agreement"] = float((answers == on_cpu).mean())
                if found["accuracy"] < LEAST_ACCURACY:
                    found["problem"] = "it did not learn an easy problem"
                elif found.get("agreement", 1) < LEAST_AGREEMENT:
                    found["problem"] = "its answers differ from the CPU's"
            yield found | {"seconds": time.perf_counter() - start}


def _run(
    trainer: str, given: dict[str, Value], images: bool, device: str
) -> tuple[float, Array, dict[str, str]]:
    declaration = catalog.find(trainer)
    problem, profile = small_problem(declaration.family)
    assert problem is not None and profile is not None
    if images:  # each feature becomes a grey stripe
        stripes = (128 + 30 * problem.inputs).clip(0, 255).astype(np.uint8)
        pixels = np.tile(stripes[:, None, :, None], (1, stripes.shape[1], 1, 3))
        problem = replace(problem, key="stripes", inputs_key="stripes", inputs=pixels)
        profile = profile.model_copy(update={"kind": "images", "shape": pixels.shape[1:]})
        given = given | {"jitter": 0.0}
    params = declaration.params.resolve(given, profile)
    if device != "cpu":
        import torch

        torch.cuda.set_device(device)
    trial = TrialRun(declaration, params, problem, context=Context(device=device.partition(":")[0]))
    return trial.run()["val_accuracy"], trial.outputs().test.predicted, trial.notes()
