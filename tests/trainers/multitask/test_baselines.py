from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch.nn import functional

from sweepd_trainers.multitask.adversarial import Critics, reverse_gradient
from sweepd_trainers.multitask.heads import min_norm_weights
from sweepd_trainers.multitask.relations import Centroids, sparse_weights

BASELINES = ["mtl-uniform", "mtl-weighted", "adv-h", "adv-w", "mgda", "amtnn", "smtl"]
EXACT = {"recipe": "paper", "hidden": 16}


@pytest.fixture
def batch(table):
    """Tasks of 24, 24 and 6 rows."""
    return tuple(torch.tensor(column[:54]) for column in (table.x, table.y, table.task))


def risks_of(trainer, x, y, task):
    logits = trainer.network(x)[1]
    losses = [
        functional.cross_entropy(logits[task == i, head], y[task == i])
        for head in range(3)
        for i in range(3)
    ]
    return torch.stack(losses).view(3, 3)


def least_on_simplex(function, size):
    total = {"type": "eq", "fun": lambda w: w.sum() - 1}
    start = np.full(size, 1 / size)
    return minimize(function, start, bounds=[(0, 1)] * size, constraints=total, tol=1e-12).fun


def test_uniform_weighs_tasks_alike_whatever_their_sizes(started, table, batch):
    trainer = started("mtl-uniform", table, **EXACT)
    torch.testing.assert_close(trainer.loss(*batch), risks_of(trainer, *batch).diagonal().mean())


def test_a_row_gets_its_tasks_head_or_else_the_mean_of_the_heads(trained, table):
    trainer = trained("mtl-uniform", table, epochs=1)
    heads = np.stack([trainer.predict(table.x, np.full(72, task)) for task in range(3)])
    assert not np.allclose(heads[0], heads[1])
    np.testing.assert_allclose(trainer.predict(table.x), heads.mean(0), atol=1e-6)
    np.testing.assert_array_equal(
        trainer.predict(table.x, table.task), heads[table.task, range(72)]
    )


def test_weighted_prefers_the_tasks_on_which_a_head_does_well(started, table, batch):
    trainer = started("mtl-weighted", table, temperature=0.2, **EXACT)
    risks = risks_of(trainer, *batch)
    trainer.loss(*batch)
    trainer.end_epoch()
    a = (-risks / 0.2).softmax(1)
    torch.testing.assert_close(trainer.relations.a, a)
    torch.testing.assert_close(trainer.loss(*batch), (a * risks).sum() / 3)


def test_gradient_reversal_keeps_values_and_turns_gradients():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    out = reverse_gradient(x, 0.5)
    out.square().sum().backward()
    assert (out.tolist(), x.grad.tolist()) == ([1, 2], [-1, -2])


def test_adv_h_trains_the_discriminator_and_the_features_against_each_other(started, table, batch):
    trainer = started("adv-h", table, alignment=0.4, **EXACT)
    x, _, task = batch
    guesses = trainer.discriminator(trainer.network(x)[0])
    confusion = sum(functional.cross_entropy(guesses[task == t], task[task == t]) for t in range(3))
    risk = risks_of(trainer, *batch).diagonal().mean()
    shared, own = trainer.network.dense[1].weight, trainer.discriminator[0].weight
    trainer.backward(*batch)
    for weight, loss in ((shared, risk - 0.4 * confusion / 3), (own, confusion / 3)):
        torch.testing.assert_close(
            weight.grad, *torch.autograd.grad(loss, weight, retain_graph=True)
        )


def test_the_critics_estimate_each_pairs_wasserstein_distance():
    torch.manual_seed(0)
    task = torch.arange(96) % 3
    features = 0.1 * torch.randn(96, 2) + torch.tensor([[0.0, 0], [1, 0], [0, 2]])[task]
    shares, critics = functional.one_hot(task).T / 32, Critics(3, 2, penalty=10)
    optimizer = torch.optim.Adam(critics.parameters(), 0.01)
    for _ in range(200):
        optimizer.zero_grad()
        distances, loss = critics(features, shares, torch.ones(3, 3))
        loss.backward()
        optimizer.step()
    expected = torch.tensor([[0, 1, 2], [1, 0, 5**0.5], [2, 5**0.5, 0]])
    torch.testing.assert_close(distances, expected, rtol=0.25, atol=0)


def test_the_features_descend_the_weighted_distances():
    torch.manual_seed(0)
    features, way = torch.randn(2, 12, 4)
    shares, critics = functional.one_hot(torch.arange(12) % 3).T / 4, Critics(3, 4, penalty=10)
    weights = torch.rand(3, 3)
    critics(features.requires_grad_(), shares, weights)[1].backward()
    above, below = (critics(features + h * way, shares, weights)[0] for h in (1e-3, -1e-3))
    slope = (weights * (above - below)).triu(1).sum() / 2e-3
    torch.testing.assert_close((features.grad * way).sum(), slope, rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("name", ["adv-w", "smtl"])
def test_alignment_draws_the_tasks_features_together(trained, table, name):
    def gap(alignment):
        given = {"alignment": alignment, "epochs": 15, "lr": 0.01, "batch_size": 24}
        features = trained(name, table, **EXACT, **given).embed(table.x)
        return features.reshape(3, 24, -1).mean(1).var(0).sum() / features.var(0).sum()

    assert gap(3.0) < gap(0.0) / 2


@pytest.mark.parametrize("tasks", [1, 2, 3, 5, 8])
def test_the_min_norm_weights_match_a_general_solver(tasks):
    random = np.random.default_rng(tasks)
    for width in (2, 6, 20):
        gradients = (random.normal(size=(tasks, width)) + 0.7) * random.uniform(0.3, 3, (tasks, 1))
        gram = gradients @ gradients.T
        w = min_norm_weights(torch.tensor(gram)).double().numpy()
        assert w.min() >= 0
        assert w.sum() == pytest.approx(1)
        assert w @ gram @ w < least_on_simplex(lambda v, g=gram: v @ g @ v, tasks) + 1e-4


def test_a_task_with_no_rows_does_not_stall_mgda():
    assert min_norm_weights(torch.tensor([1.0, 0, 1]).diag()).tolist() == [0.5, 0, 0.5]


def test_mgdas_direction_helps_every_task(started, table, batch):
    trainer = started("mgda", table, **EXACT)
    shared = list(trainer.network.dense.parameters())
    trainer.backward(*batch)
    direction = torch.cat([weight.grad.flatten() for weight in shared])
    gains = []
    for risk in risks_of(trainer, *batch).diagonal():
        slopes = torch.autograd.grad(risk, shared, retain_graph=True)
        gains.append(torch.cat([slope.flatten() for slope in slopes]) @ direction)
    assert min(gains).item() == pytest.approx((direction @ direction).item(), rel=1e-3)


def test_the_relation_weights_match_a_general_solver():
    costs = np.random.default_rng(0).uniform(0, 2, (5, 4))
    for u, a in zip(costs, sparse_weights(torch.tensor(costs)).numpy(), strict=True):
        assert a.sum() == pytest.approx(1)
        least = least_on_simplex(lambda w, u=u: w @ u + np.linalg.norm(w), 4)
        assert a @ u + np.linalg.norm(a) == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("name", ["amtnn", "smtl"])
def test_distances_enter_the_objective_and_the_relations(started, table, batch, name):
    trainer = started(name, table, alignment=0.3, **EXACT)
    x, y, task = batch
    a, risks = 0.05 + 0.85 * torch.eye(3), risks_of(trainer, *batch)
    d = trainer.align(trainer.network(x)[0], y, trainer.shares(task), a)[0]
    expected = (a * risks).sum() / 3 + 0.3 * ((a + a.T) * d).triu(1).sum() / 3
    torch.testing.assert_close(trainer.loss(*batch), expected)
    trainer.end_epoch()
    costs = risks + 0.5 * d
    costs = costs.diagonal_scatter(costs.amin(1))
    torch.testing.assert_close(trainer.relations.a, sparse_weights(costs))


@pytest.mark.parametrize("name", ["amtnn", "smtl"])
def test_the_head_of_a_hard_task_keeps_learning_it(started, table, name):
    trainer = started(name, table)
    trainer.relations.note(torch.tensor([[0.1, 0.1, 3.0]] * 3), torch.eye(3))
    trainer.end_epoch()
    assert trainer.relations.a[2].tolist() == pytest.approx([1 / 3] * 3)


def test_centroids_are_moving_averages_compared_on_shared_classes():
    centroids = Centroids(tasks=2, classes=2, width=1, momentum=0.7)
    shares = torch.tensor([[0.5, 0.5, 0], [0, 0, 1]])
    first = centroids(torch.tensor([[1.0], [50], [3]]), torch.tensor([0, 1, 0]), shares)
    second = centroids(torch.tensor([[9.0], [13], [54]]), torch.tensor([0, 0, 1]), shares)
    assert first[0, 1].item() == pytest.approx((3 - 1) ** 2)
    assert second[0, 1].item() == pytest.approx(((0.7 + 0.3 * 11 - 3) ** 2 + (54 - 50) ** 2) / 2)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("task", [[0] * 72, [0] * 71 + [2]], ids=["one task", "rare and empty"])
def test_baselines_learn_when_tasks_are_missing(trained, table, name, task):
    data = replace(table, task=np.array(task))
    trainer = trained(name, data, epochs=20, members=1)
    assert (trainer.predict(data.x, data.task).argmax(1) == data.y).mean() > 0.85
