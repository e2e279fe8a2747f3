"""A plug-in trainer whose parameters script its scores, its pace and its faults."""

import json
import os
import random
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from sweepd_spaces import Declaration, Objective, Params, Range, hyper
from sweepd_trainers import Trainer


class ProbeParams(Params):
    x: float = hyper(0.0, "Best at 0.7.", ge=-10, le=10, search=Range(low=0, high=1))
    y: float = hyper(0.0, "Best at 0.", ge=0, le=10)
    n: int = hyper(1, "Changes nothing.", ge=0, le=1000)
    epochs: int = hyper(1, "Steps.", ge=1, le=10_000)
    sleep: float = hyper(0.0, "Seconds a step.", ge=0)
    script: str = hyper("", "JSON: the score at each step.")
    by_seed: str = hyper("", "JSON: the score under each seed, in a cycle.")
    fault: Literal["none", "raise", "hang", "die", "memory"] = hyper("none", "What goes wrong.")
    diary: str = hyper("", "A file that gets a line for each step.")

    def steps(self):
        return len(json.loads(self.script)) if self.script else self.epochs


class Probe(Trainer):
    done = 0

    def step(self):
        p = self.params
        print(f"probing step {self.done + 1}")
        if p.fault == "raise":
            raise RuntimeError("the probe broke")
        if p.fault == "memory":
            np.ones(2**50)
        if p.fault == "die":
            os._exit(1)
        time.sleep(1e6 if p.fault == "hang" else p.sleep)
        self.done += 1
        if p.diary:
            entry = {"x": p.x, "step": self.done, "pid": os.getpid(), "time": time.time()}
            entry |= {"node": os.getenv("PROBE_NODE"), "gpu": os.getenv("CUDA_VISIBLE_DEVICES")}
            with Path(p.diary).open("a") as file:
                file.write(json.dumps(entry) + "\n")
        value = (1 - (p.x - 0.7) ** 2 - p.y**2) * (1 - 0.5**self.done if p.epochs > 1 else 1)
        if p.script:
            value = json.loads(p.script)[self.done - 1]
        if p.by_seed:
            values = json.loads(p.by_seed)
            value = values[self.context.seed % len(values)]
        return {
            "value": value,
            "cost": p.x + p.y,
            "chance": random.random(),
            "gpus": len(list(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")))),
        }

    def weights(self):
        return {"done": np.array(self.done)}

    def load_weights(self, weights):
        self.done = int(weights["done"])

    def progress(self):
        return {}


PROBE = Declaration(
    name="probe",
    summary="Scores as its parameters say.",
    family="standalone",
    params=ProbeParams,
    implementation="sweepd_probe:Probe",
    metrics={"value": "The score.", "cost": "x + y.", "chance": "A draw.", "gpus": "GPUs seen."},
    objective=Objective(metric="value"),
)
NOISY = replace(PROBE, name="noisy-probe", stochastic=True)
