"""A CUDA graph's rules, checked on the CPU: the same kernels run again on the same memory."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from sweepd_spaces import multitask
from sweepd_trainers.neural import replay
from sweepd_trainers.neural import trainer as base

NAMES = [declaration.name for declaration in multitask.TRAINERS if declaration.name != "mgda"]
CROSSES_TO_THE_HOST = {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "equal"}


class Recording(TorchDispatchMode):
    """The first call runs the Python and notes its kernels. Later calls run only those."""

    def __init__(self, call):
        super().__init__()
        self.call, self.kernels = call, []

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        assert kernel.overloadpacket.__name__ not in CROSSES_TO_THE_HOST, kernel
        views = partial(tree_map_only, torch.Tensor, torch.Tensor.detach)
        inputs = views((args, kwargs or {}))
        result = kernel(*args, **kwargs or {})
        if not kernel.is_view and torch.Tag.inplace_view not in kernel.tags:
            self.kernels.append((kernel, inputs, views(result)))
        return result

    def __call__(self):
        if not self.kernels:
            with self:
                self.call()
            return
        for kernel, (args, kwargs), result in self.kernels:
            again = kernel(*args, **kwargs)
            for kept, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(kept, torch.Tensor):
                    kept.copy_(new)


@pytest.mark.parametrize(
    "given",
    [
        {"network": "mlp", "members": 2, "bins": 4, "task_input": True},
        {"network": "convnet", "channels": 4, "flip": True},
        {"recipe": "paper"},
    ],
    ids=["mlp", "convnet", "lenet"],
)
@pytest.mark.parametrize("name", NAMES)
def test_replayed_steps_train_exactly_as_plain_ones(started, images, name, given, monkeypatch):
    recordings = []

    def record(call):
        recordings.append(Recording(call))
        return recordings[-1]

    def weights(least):
        monkeypatch.setattr(replay, "WORTH_RECORDING", least)
        trainer = started(name, images, **given, batch_size=4, epochs=2, hidden=16)
        trainer.replays = lambda: True
        losses = [trainer.step()["loss"] for _ in range(2)]
        return trainer.weights() | trainer.progress() | {"losses": np.array(losses)}

    monkeypatch.setattr(base, "replay_on_gpu", partial(replay.replay, record=record))
    np.testing.assert_equal(weights(3), weights(1000))
    assert len(recordings) == 2


def test_a_failed_recording_falls_back_to_plain_steps_and_says_so(started, table, monkeypatch):
    tries = []

    def record(call):
        tries.append(call)
        for weight in failing.network.parameters():
            weight.grad = torch.full_like(weight, torch.nan)  # as a broken-off recording leaves it
        raise RuntimeError("operation not permitted when stream is capturing\nadvice")

    failing, plain = (
        started("pooled", table, batch_size=4, schedule="step", lr=2**-7) for _ in "ab"
    )
    monkeypatch.setattr(base, "replay_on_gpu", partial(replay.replay, record=record))
    failing.replays = lambda: True
    assert failing.step() == plain.step()
    assert len(tries) == 1
    assert failing.notes()["graphs"].endswith("when stream is capturing")


def test_each_batch_runs_once_in_order_whatever_its_size():
    seen, order = [], torch.arange(83).tensor_split(20)
    batches = [(rows, i / 4) for i, rows in enumerate(order)]
    replay.replay(lambda rows, lr: seen.append((rows.tolist(), lr.item())), batches, lambda f: f)
    assert seen == [(rows.tolist(), rate) for rows, rate in batches]
