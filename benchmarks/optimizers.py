"""sweepd's AdamW and Muon against torch's and timm's: python -m benchmarks.optimizers

CPU seconds to build the first optimiser of a process, and milliseconds a step on the weights of the
default networks. Each side runs in a process of its own.
"""

import json
import multiprocessing
import time
from itertools import product

import torch

from sweepd_spaces import DataProfile
from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_trainers import Shape
from sweepd_trainers.neural import optimizer
from sweepd_trainers.neural.networks import Network

ROWS = {"table": (20,), "convnet": (28, 28, 3)}


def stepper(side, rule, weights):
    if side == "sweepd":
        group = getattr(optimizer, rule.rstrip("W"))(weights, NetworkParams(optimizer="adamw"))
        return lambda: group.step(1e-3)
    if side == "timm":
        from timm.optim import create_optimizer_v2

        return create_optimizer_v2(weights, rule.lower(), lr=1e-3).step
    options = {"fused": True} if rule == "AdamW" else {"ns_steps": 4}
    return getattr(torch.optim, rule)(weights, lr=1e-3, **options).step


def measure(side):
    torch.set_num_threads(1)
    result = {"side": side}
    for (name, row), rule in product(ROWS.items(), ("AdamW", "Muon")):
        kind = "images" if len(row) > 1 else "features"
        params = NetworkParams.resolve({}, DataProfile(kind=kind, shape=row, classes=10, rows=2000))
        weights = list(Network(params, Shape(row, 10), 1, None, False).parameters())
        if rule == "Muon":  # torch's takes only matrices
            weights = [
                w.detach().flatten(1).clone().requires_grad_() for w in weights if w.ndim > 1
            ]
        gradients, start = [torch.randn_like(weight) for weight in weights], time.process_time()
        step = stepper(side, rule, weights)
        result.setdefault("first build, s", round(time.process_time() - start, 3))
        times = []
        for _ in range(30):
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient.clone()
            start = time.process_time()
            step()
            times.append(time.process_time() - start)
        result[f"{name} {rule}, ms"] = round(1000 * sorted(times)[15], 2)
    return result


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for result in pool.imap(measure, ["sweepd", "torch", "timm"]):
            print(json.dumps(result))
