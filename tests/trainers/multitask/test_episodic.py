import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.func import functional_call
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from benchmarks.plain_epi import PlainEpi
from sweepd_trainers import TrainingData
from sweepd_trainers.multitask.episodic import supervised_contrastive
from sweepd_trainers.neural.lenet import LeNet, fourier_convolution


def objective(trainer, weights, x, y, slopes=None):
    """The paper's formula, literally. Given `slopes`, the inner gradient is held constant."""
    params, network, half = trainer.params, trainer.network, len(y) // 2
    weights = {name: weight.detach().requires_grad_() for name, weight in weights.items()}
    train_features, logits = functional_call(network, weights, (x[:half],))
    first = trainer.cross_entropy(logits[:, 0], y[:half])
    slopes = slopes or torch.autograd.grad(first, list(weights.values()))
    adapted = {n: w - params.alpha * s for (n, w), s in zip(weights.items(), slopes, strict=True)}
    features, logits = functional_call(network, adapted, (x[half:],))
    second = trainer.cross_entropy(logits[:, 0], y[half:])
    if params.contrast == "batch":
        features = torch.cat([train_features, functional_call(network, weights, (x[half:],))[0]])
    contrast = supervised_contrastive(features, y[-len(features) :], params.temperature)
    return (first + params.beta * second + params.gamma * contrast).item(), slopes


@pytest.mark.parametrize("second_order", [True, False])
@pytest.mark.parametrize(
    "given",
    [
        {"recipe": "paper"},
        {"recipe": "paper", "beta": 0.0},
        {"recipe": "paper", "gamma": 0.0},
        {"recipe": "paper", "beta": 0.0, "gamma": 0.0},
        {"channels": 4, "dropout": 0.0},
        {"channels": 4, "dropout": 0.0, "beta": 0.0},
    ],
    ids=str,
)
def test_the_gradient_matches_finite_differences(started, images, given, second_order):
    given = {"alpha": 0.1, "beta": 0.7, "gamma": 0.3, "second_order": second_order} | given
    trainer = started("epi-conmtl", images, **given)
    trainer.network.double().mixed_precision = False
    x, y = trainer.network.inputs(torch.tensor(images.x)).double(), torch.tensor(images.y)
    weights = dict(trainer.network.named_parameters())
    loss = trainer.backward(x, y, None).item()
    value, slopes = objective(trainer, weights, x, y)
    assert loss == pytest.approx(value)

    random = torch.Generator().manual_seed(0)
    way = {n: torch.randn(w.shape, dtype=w.dtype, generator=random) for n, w in weights.items()}
    held = None if second_order else slopes
    above, below = (
        objective(trainer, {n: w + step * way[n] for n, w in weights.items()}, x, y, held)[0]
        for step in (1e-8, -1e-8)
    )
    slope = sum((weight.grad * way[name]).sum() for name, weight in weights.items())
    assert slope.item() == pytest.approx((above - below) / 2e-8, rel=1e-4)


def test_the_paper_recipe_has_the_plain_forms_loss_and_gradient(started):
    random = np.random.default_rng(0)
    x, y = random.integers(0, 256, (12, 28, 28, 3), dtype=np.uint8), np.arange(12) % 4
    trainer = started("epi-conmtl", TrainingData(x, y, 0 * y), recipe="paper", alpha=0.1)
    plain = PlainEpi(x, y, alpha=0.1)
    ours, theirs = list(trainer.network.parameters()), list(plain.model.parameters())
    for source, copy in zip(ours, theirs, strict=True):
        copy.data.copy_(source.data)
    expected = plain.loss(plain.x, plain.y)
    expected.backward()

    loss = trainer.backward(trainer.augmented(torch.tensor(x)), plain.y, None)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    ours, theirs = (parameters_to_vector(w.grad for w in side) for side in (ours, theirs))
    assert (ours - theirs).norm() < 1e-2 * theirs.norm()


@pytest.mark.parametrize("size", [(13, 13), (3, 3), (6, 9), (7, 4)])
def test_the_fourier_convolution_is_the_direct_one(size):
    torch.manual_seed(0)
    x, weight = torch.randn(2, 3, *size).double(), torch.randn(4, 3, 5, 5).double()
    result = fourier_convolution(x.permute(2, 3, 0, 1).contiguous(), weight).permute(2, 3, 0, 1)
    torch.testing.assert_close(result, functional.conv2d(x, weight, padding=2))


def test_lenet_gives_the_same_features_by_either_route():
    torch.manual_seed(0)
    network, x = LeNet(3, (17, 12)), torch.rand(5, 3, 17, 12)
    assert network(x).shape == (5, network.width)
    torch.testing.assert_close(network(x), network.direct(x))


def test_the_contrastive_loss_averages_over_anchors_that_have_a_positive():
    features = torch.tensor([[2.0, 0], [0, 3], [-1, 0]])
    first, second = math.log(1 + math.exp(-1 / 0.5)), math.log(2)
    loss = supervised_contrastive(features, torch.tensor([0, 0, 1]), 0.5)
    assert loss.item() == pytest.approx((first + second) / 2)
    assert supervised_contrastive(features, torch.tensor([0, 1, 2]), 0.5) == 0


def test_batch_norm_statistics_move_once_a_step(started, images):
    trainer = started("epi-conmtl", images, batch_size=8, contrast="batch", second_order=True)
    trainer.step()
    counts = [a for name, a in trainer.weights().items() if name.endswith("num_batches_tracked")]
    assert counts
    assert all(count == 3 for count in counts)


@pytest.mark.parametrize("name", ["epi-conmtl", "pooled"])
def test_the_task_index_is_never_used(trained, table, name):
    with_tasks = trained(name, table, epochs=2).predict(table.x, table.task)
    without = trained(name, replace(table, task=0 * table.task), epochs=2).predict(table.x)
    np.testing.assert_array_equal(with_tasks, without)
