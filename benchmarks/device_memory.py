"""`Params.device_memory` against a trial's peak, for each kind of trainer.

    python -m benchmarks.device_memory [--device cuda] [--cases 0 5]

On `cuda` the peak is what torch's allocator reserved. Elsewhere it is the most bytes of live
tensors, which leaves out the libraries' workspaces: networks run on `meta` in float32, and kernel
methods on torch's CPU back end. Backbones have random weights.
"""

import argparse
import gc
import weakref
from unittest.mock import patch

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from sweepd_spaces import DataProfile, catalog
from sweepd_spaces.backbones import DEFAULT_BACKBONE
from sweepd_trainers.backbones import load_backbone
from sweepd_trainers.contract import Context, Shape, TrainingData, build
from sweepd_trainers.neural.trainer import NeuralTrainer

DIGIT, SMALL, PHOTO = (28, 28, 3), (64, 64, 3), (256, 256, 3)
PAPER, FINETUNE = {"recipe": "paper"}, {"network": "finetune", "head_steps": 0}
WIDE = {"channels": 128, "batch_size": 512, "check_augmentation": False}
CASES = [  # trainer, row, rows (of each domain), tasks, parameters
    ("epi-conmtl", (100,), 5000, 3, {}),
    ("epi-conmtl", (100,), 5000, 3, {"members": 32, "hidden": 512, "batch_size": 256}),
    ("epi-conmtl", (2000,), 20_000, 3, {"hidden": 2048, "layers": 3, "batch_size": 1024}),
    ("adv-w", (50,), 3000, 29, {}),
    ("smtl", (50,), 3000, 29, {}),
    ("mgda", (2000,), 600, 29, {"hidden": 1024}),
    ("rtn", (2000,), 5000, 1, {"batch_size": 2048}),
    ("epi-conmtl", DIGIT, 3000, 3, {"check_augmentation": False}),
    ("epi-conmtl", DIGIT, 3000, 3, PAPER),
    ("epi-conmtl", SMALL, 9000, 3, PAPER | {"batch_size": 512}),
    ("pooled", SMALL, 9000, 3, WIDE),
    ("epi-conmtl", SMALL, 9000, 3, WIDE | {"second_order": True, "contrast": "batch"}),
    ("pooled", PHOTO, 128, 3, PAPER),
    ("epi-conmtl", PHOTO, 128, 3, PAPER),
    ("pooled", PHOTO, 128, 3, PAPER | {"backbone": "resnet50.a1_in1k"}),
    ("epi-conmtl", PHOTO, 128, 3, PAPER | {"backbone": "resnet50.a1_in1k"}),
    ("rtn", PHOTO, 128, 1, PAPER),
    ("epi-conmtl", PHOTO, 128, 3, FINETUNE),
    ("epi-conmtl", PHOTO, 128, 3, FINETUNE | {"second_order": True}),
    ("pooled", PHOTO, 128, 3, FINETUNE | {"backbone": DEFAULT_BACKBONE}),
    ("mtuda-rls", (256,), 1500, 1, {}),
    ("mtuda-svm", (256,), 1500, 1, {}),
    ("arrls", (256,), 1500, 1, {"gamma_a": 1e-3}),
    ("mtuda-rls", (256,), 4000, 1, {}),
    ("mtuda-rls", (256,), 4000, 1, {"kernel": "linear"}),
    ("arrls", (256,), 10_000, 1, {}),
    ("mtuda-rls", (256,), 10_000, 1, {}),
    ("mtuda-rls", (256,), 25_000, 1, {}),
]


class LiveBytes(TorchDispatchMode):
    """Counts the storage that kernels make on one kind of device, while it is alive."""

    def __init__(self, device):
        super().__init__()
        self.device, self.sizes, self.peak = torch.device(device).type, {}, 0

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        result = kernel(*args, **kwargs or {})
        for tensor in tree_leaves(result):
            counted = isinstance(tensor, torch.Tensor) and not tensor.is_sparse
            if counted and tensor.device.type == self.device:
                storage = tensor.untyped_storage()
                if id(storage) not in self.sizes:
                    self.sizes[id(storage)] = storage.nbytes()
                    weakref.finalize(storage, self.sizes.pop, id(storage))
        self.peak = max(self.peak, sum(self.sizes.values()))
        return result


def measure(name, row, rows, tasks, given, gpu=False):
    """The peak and the estimate, in bytes."""
    random, y, declaration = np.random.default_rng(0), np.arange(rows) % 10, catalog.find(name)

    def draw():
        if len(row) > 1:
            return np.zeros((rows, *row), np.uint8)
        return (random.normal(size=(rows, *row)) + 6 * np.eye(10, row[0])[y]).astype(np.float32)

    adapts = declaration.family == "adaptation"
    data = TrainingData(draw(), y, random.integers(tasks, size=rows), draw() if adapts else None)
    kind = "images" if len(row) > 1 else "features"
    profile = DataProfile(
        kind=kind, shape=row, classes=10, tasks=tasks, rows=rows, target_rows=rows * adapts
    )
    if "adapt" in declaration.params.model_fields:
        given = given | {"adapt": "always"}
    if "adapt" in declaration.params.model_fields:
        given = given | {"adapt": "always"}
    params = declaration.params.resolve(given, profile)
    neural = "epochs" in declaration.params.model_fields
    device = "cuda" if gpu else "meta" if neural else "cpu:0"
    trainer = build(declaration, params, Shape(row, 10, tasks), Context(device=device))

    def bare(name, folder, pretrained):
        return load_backbone(name, pretrained=False)

    with patch("sweepd_trainers.neural.networks.load_backbone", bare):
        peak = (_on_gpu if gpu else _counted)(trainer, data)
    return peak, params.device_memory(profile)


def _on_gpu(trainer, data):
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    trainer.start(data)
    for _ in range(min(2, trainer.params.steps())):
        trainer.step()
        trainer.predict(data.x, data.task)
    return torch.cuda.max_memory_reserved()


def _counted(trainer, data):
    with LiveBytes(trainer.context.device) as live:
        trainer.start(data)
        if isinstance(trainer, NeuralTrainer):
            trainer.train_batch(*trainer.batches()[0])
            rows, network = trainer._x[: trainer.params.prediction_batch(True)], trainer.network
            with torch.no_grad():
                network.eval()(network.inputs(rows))
        else:
            trainer.step()
    return live.peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda"])
    parser.add_argument("--cases", type=int, nargs=2, default=[0, len(CASES)])
    given = parser.parse_args()
    for case in CASES[slice(*given.cases)]:
        peak, estimate = (size / 2**20 for size in measure(*case, gpu=bool(given.device)))
        print(f"{peak:6.0f} MiB, estimated {estimate:6.0f}:", *case, flush=True)


if __name__ == "__main__":
    main()
