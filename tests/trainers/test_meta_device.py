"""Device code on torch's `meta` device, which has shapes and no values, so that CI needs no GPU."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks import device_memory
from sweepd_trainers.adaptation import svm
from sweepd_trainers.adaptation.torch_backend import TorchBackend
from sweepd_trainers.backbones import load_backbone
from sweepd_trainers.contract import Context, Reuse
from sweepd_trainers.devices import use_built_kernels
from sweepd_trainers.neural import networks
from tests.trainers.adaptation.helpers import KERNEL_METHODS, OFTEN, blobs, fit
from tests.trainers.neural_helpers import NAMES, bars, start

aten = torch.ops.aten
HOST_READS = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "_unique2", "bincount"}
NETWORKS = {
    "mlp": {"network": "mlp", "members": 3, "bins": 4, "task_input": True, "scaling": "robust"},
    "convnet": {"network": "convnet", "channels": 4, "flip": True, "check_augmentation": False},
    "lenet": {"recipe": "paper"},
}


class OnDevice(TorchDispatchMode):
    """Fails on an operation that mixes in a host tensor, reads a value or needs a compiler."""

    def __init__(self, copies=False):
        super().__init__()
        self.copies = copies

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        assert kernel.overloadpacket.__name__ not in HOST_READS, f"{kernel} reads from the device"
        if kernel is aten.bmm.default:
            assert args[0].shape[2] > 1, "torch compiles a batch of outer products with Triton"
        result = kernel(*args, **kwargs or {})
        tensors = [t for t in tree_leaves((args, kwargs, result)) if isinstance(t, torch.Tensor)]
        if self.copies and (kernel is aten._to_copy.default or not any(t.is_meta for t in tensors)):
            return result
        # A kernel may take a number that is wrapped as a tensor.
        assert all(t.is_meta or not t.ndim for t in tensors), f"{kernel} has a host tensor"
        return result


def one_step(name, data, **given):
    trainer = start(name, data, Context(device="meta"), hidden=8, **given)
    trainer.epoch = 1
    with OnDevice():
        trainer.train_batch(*trainer.batches()[0])
        trainer.end_epoch()
        trainer.network.eval()(trainer.network.inputs(trainer._x, trainer._task))


@pytest.mark.parametrize("name", NAMES)
def test_a_step_of_each_method_stays_on_the_device(name):
    one_step(name, bars(class_weights=np.array([0.5, 1, 1.5])), **NETWORKS["mlp"])


@pytest.mark.parametrize("network", ["convnet", "lenet"])
@pytest.mark.parametrize("name", ["epi-conmtl", "rtn"])
def test_a_step_of_each_network_stays_on_the_device(name, network):
    one_step(name, bars(), **NETWORKS[network])


@pytest.mark.parametrize("recipe", ["paper", "tuned"])
def test_a_fine_tuning_step_stays_on_the_device(recipe, monkeypatch):
    bare = load_backbone("test_vit", pretrained=False)
    monkeypatch.setattr(networks, "load_backbone", lambda *given, **more: bare)
    one_step("epi-conmtl", bars(), network="finetune", recipe=recipe)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x + torch.ones(3), "host tensor"),
        (lambda x: x.sum().item(), "reads from the device"),
        (lambda x: x.view(3, 1, 1) @ x.view(3, 1, 1), "Triton"),
    ],
)
def test_the_check_catches_each_kind_of_fault(fault, message):
    x = torch.ones(3, device="meta")
    with pytest.raises(AssertionError, match=message), OnDevice():
        fault(x)


@pytest.mark.parametrize("case", [device_memory.CASES[i] for i in (1, 3, 10, 13)], ids=str)
def test_the_device_memory_estimate_covers_a_steps_tensors_and_follows_them(case):
    peak, estimate = device_memory.measure(*case)
    assert peak < estimate - 2**28 < 6 * peak


@pytest.mark.parametrize(
    ("kernel", "reuse", "rows"),
    [("gaussian", Reuse(), 50), ("gaussian", OFTEN, 410), ("linear", Reuse(), 50)],
    ids=["cholesky", "spectrum", "primal"],
)
@pytest.mark.parametrize("name", KERNEL_METHODS)
def test_a_kernel_methods_algebra_mixes_in_no_host_tensor(name, kernel, reuse, rows, monkeypatch):
    """Their pseudo-labels are made on the host, so they may copy to and from the device."""
    x, y, target, _ = blobs(target=rows, features=8)
    monkeypatch.setattr(
        TorchBackend, "get", lambda _, m: torch.ones(m.shape, dtype=m.dtype).numpy()
    )
    # `meta` has no sparse product.
    monkeypatch.setattr(TorchBackend, "put_sparse", lambda self, csr: self.put(csr.toarray()))
    monkeypatch.setattr(svm, "MOST_STEPS", 2)
    context = Context(device="meta", reuse=reuse)
    with OnDevice(copies=True):
        trainer = fit(name, x, y, target, context=context, rounds=2, kernel=kernel)
        assert trainer.predict(target).shape == (rows, 3)


def test_torch_is_told_to_compile_no_kernel():
    registry = pytest.importorskip("torch._native.registry")
    use_built_kernels()
    assert "CUDA" in registry._filter_state._dispatch_keys
