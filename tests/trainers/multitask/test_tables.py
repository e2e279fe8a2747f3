"""The tabular network: scaling, bins, the ensemble, tasks and class weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from sweepd_spaces import DataProfile
from sweepd_spaces.multitask import EpiConMTLParams
from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_trainers import TrainingData
from sweepd_trainers.neural.tabular import CLIP, Scaling
from tests.trainers.neural_helpers import NAMES

BRIEF = {"members": 2, "hidden": 16, "batch_size": 50, "epochs": 8}


def fitted(x, **given):
    scaling = Scaling(x.shape[1], NetworkParams(**given))
    scaling.fit(torch.tensor(x, dtype=torch.float32))
    return scaling


def test_one_wild_value_neither_flattens_its_column_nor_reaches_the_network():
    x = np.append(np.linspace(-1, 1, 101), 1e30)[:, None]
    scaled = fitted(x, scaling="robust", bins=4)(torch.tensor([[-0.5], [0.5], [-3e38], [3e38]]))
    assert scaled[:, 0].tolist() == pytest.approx([-0.5, 0.5, -CLIP, CLIP], abs=0.03)
    assert scaled.isfinite().all()


def test_bins_go_to_numeric_columns_and_resolve_what_lies_beside_a_common_value():
    amounts = np.append(np.zeros(900), np.arange(1, 101))
    bins = fitted(np.column_stack([amounts > 0, amounts]), bins=8).bins
    used = bins.slope > 0
    assert set(bins.column[used].tolist()) == {1}
    assert used.sum() >= 6


def test_an_ensemble_predicts_the_mean_of_its_members_probabilities(trained, table):
    trainer = trained("pooled", table, members=3, epochs=2)
    network, x = trainer.network.train(), torch.tensor(table.x[:1])
    each = network(x.expand(3, -1))[1][:, 0].softmax(1).detach().numpy()
    assert not np.allclose(each[0], each[1])
    np.testing.assert_allclose(np.exp(trainer.predict(table.x[:1])[0]), each.mean(0), atol=1e-6)


def test_each_member_sees_every_row_once_an_epoch(started, table):
    batches = started("pooled", table, members=3).batches()
    orders = torch.cat([rows for rows, _ in batches]).view(-1, 3).T
    assert all(sorted(order) == list(range(72)) for order in orders.tolist())
    assert not torch.equal(orders[0], orders[1])


def test_a_network_that_takes_the_task_uses_it_and_can_do_without(trained):
    x, task = np.random.default_rng(0).uniform(-2, 2, (300, 1)).astype("f"), np.arange(300) % 2
    data = TrainingData(x, (x[:, 0] > 2 * task - 1).astype(int), task)
    trainer = trained("epi-conmtl", data, task_input=True, members=2, hidden=32, epochs=6)
    assert (trainer.predict(x, task).argmax(1) == data.y).mean() > 0.9
    clear = np.abs(x[:, 0]) > 1.2
    assert (trainer.predict(x).argmax(1) == data.y)[clear].mean() > 0.95
    assert "task" in trainer.notes()["task_input"]


def test_only_a_search_of_the_tuned_recipe_offers_epi_conmtl_the_task():
    data = DataProfile(kind="features", shape=(9,), classes=2, tasks=3, rows=500)
    assert not EpiConMTLParams.resolve({}, data).task_input
    assert EpiConMTLParams.starts({}, data) == [{"task_input": True}]
    assert "task_input" in EpiConMTLParams.default_space({}, data)
    paper = EpiConMTLParams.default_space({"recipe": "paper"}, data)
    assert paper.keys() == {"lr", "weight_decay", "alpha", "beta", "gamma", "temperature"}


@pytest.mark.parametrize("name", ["epi-conmtl", "mtl-uniform", "smtl"])
def test_a_task_with_no_training_row_is_predicted_as_an_unknown_one(trained, table, name):
    data = replace(table, task=table.task // 2 * 2)
    trainer = trained(name, data, members=2, epochs=10, task_input=True)
    unknown = trainer.predict(data.x)
    np.testing.assert_allclose(trainer.predict(data.x, np.full(72, 1)), unknown, atol=0.05)
    assert (unknown.argmax(1) == data.y).mean() > 0.8


@pytest.mark.parametrize("name", NAMES)
def test_class_weights_make_a_rare_class_count(trained, name):
    y = (np.arange(200) % 10 == 0).astype(int)
    x = (np.random.default_rng(0).normal(size=(200, 1)) + y[:, None]).astype("f")
    data = TrainingData(x, y, np.arange(200) // 100, target=x)

    def recall(weights):
        trainer = trained(name, replace(data, class_weights=weights), **BRIEF, lr=0.03)
        return trainer.predict(x, data.task).argmax(1)[y == 1].mean()

    assert recall(None) < 0.3 < 0.5 < recall(np.array([5 / 9, 5]))
