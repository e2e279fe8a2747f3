import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from sweepd_spaces import DataProfile, multitask
from sweepd_spaces.multitask import EpiConMTLParams
from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_spaces.strict import FieldError
from sweepd_trainers import Context, TrainingData
from sweepd_trainers.model import to_bytes
from sweepd_trainers.neural import trainer as base
from sweepd_trainers.neural.augment import random_crops
from sweepd_trainers.neural.optimizer import Adam, orthogonalize, rate

NAMES = [declaration.name for declaration in multitask.TRAINERS]
SHORT = {"epochs": 2, "batch_size": 12, "hidden": 16}
TABLE_OPTIONS = {
    "recipe": "paper",
    "layers": 0,
    "hidden": 8,
    "dropout": 0.4,
    "scaling": "sqrt-l2",
    "epochs": 3,
    "batch_size": 8,
    "optimizer": "adamw",
    "members": 2,
    "bins": 0,
    "task_input": True,
    "lr": 0.1,
    "schedule": "step",
    "weight_decay": 1.0,
    "label_smoothing": 0.3,
}
IMAGE_OPTIONS = {
    "network": "lenet",
    "channels": 8,
    "grey": True,
    "jitter": 0.2,
    "flip": True,
    "invert": 0.5,
    "shuffle_channels": 1.0,
}
OWN_OPTIONS = [
    (declaration.name, option)
    for declaration in multitask.TRAINERS
    for option in sorted(declaration.params.model_fields.keys() - NetworkParams.model_fields.keys())
    if option != "adapt"
]


def profile(shape):
    kind = "images" if len(shape) > 1 else "features"
    return DataProfile(kind=kind, shape=shape, classes=3, tasks=3, rows=300)


def accuracy(trainer, data):
    return (trainer.predict(data.x, data.task).argmax(1) == data.y).mean()


@pytest.mark.parametrize(
    ("shape", "recipe", "network"),
    [
        ((20,), "tuned", "mlp"),
        ((4, 4, 3), "tuned", "mlp"),
        ((28, 28, 3), "tuned", "convnet"),
        ((28, 28, 3), "paper", "lenet"),
        ((256, 256, 3), "tuned", "frozen"),
        ((256, 256, 3), "paper", "finetune"),
    ],
)
def test_the_recipe_and_the_data_choose_the_network(shape, recipe, network):
    params = EpiConMTLParams.resolve({"recipe": recipe}, profile(shape))
    assert params.network == network
    assert (params.frozen_backbone() is not None) == (network == "frozen")
    space = EpiConMTLParams.default_space({"recipe": recipe}, profile(shape))
    assert space.keys() <= params.active().keys()
    assert space["lr"].low < params.lr < space["lr"].high
    assert space["beta"].value == space["gamma"].value == 0


@pytest.mark.parametrize(("shape", "network"), [((20,), "frozen"), ((4, 30, 3), "lenet")])
def test_a_network_that_cannot_take_the_data_is_refused(shape, network):
    with pytest.raises(FieldError, match="use mlp"):
        NetworkParams.resolve({"network": network}, profile(shape))


@pytest.mark.parametrize(("option", "value"), [*TABLE_OPTIONS.items(), *IMAGE_OPTIONS.items()])
def test_each_shared_option_changes_the_result(trained, table, images, option, value):
    data, given = (table if option in TABLE_OPTIONS else images), SHORT | {"channels": 4}
    before, after = (trained("pooled", data, **g) for g in (given, given | {option: value}))
    assert not np.allclose(before.predict(data.x), after.predict(data.x), atol=1e-5)


@pytest.mark.parametrize(("name", "option"), OWN_OPTIONS)
def test_each_methods_option_changes_the_result(trained, table, name, option):
    before = trained(name, table, **SHORT)
    others = {"second_order": True, "contrast": "batch"}
    value = others.get(option) or getattr(before.params, option) / 4
    after = trained(name, table, **SHORT, **{option: value})
    assert not np.array_equal(before.predict(table.x), after.predict(table.x))


@pytest.mark.parametrize("name", NAMES)
def test_a_resumed_run_equals_an_uninterrupted_one(started, images, name):
    from safetensors.numpy import load

    given = SHORT | {"channels": 4, "dropout": 0.2, "epochs": 3}
    whole, resumed = (started(name, images, **given) for _ in range(2))
    whole.step()
    weights, progress = whole.weights(), whole.progress()
    expected = [whole.step(), whole.step()]
    resumed.load_weights(load(to_bytes(weights)))
    resumed.load_progress(load(to_bytes(progress)))
    assert [resumed.step(), resumed.step()] == expected
    np.testing.assert_array_equal(resumed.predict(images.x), whole.predict(images.x))


def test_the_seed_alone_decides_the_result(started, images):
    state = torch.get_rng_state()
    trainers = [started("epi-conmtl", images, Context(seed=s), channels=4) for s in (1, 2, 1)]
    losses = [trainer.step()["loss"] for trainer in trainers]
    assert losses[0] == losses[2] != losses[1]
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("network", ["convnet", "lenet", "mlp"])
def test_each_network_learns_images_and_predicts_rows_independently(trained, images, network):
    trainer = trained("epi-conmtl", images, network=network, epochs=15, channels=8, jitter=0.3)
    assert accuracy(trainer, images) > 0.9
    alone = trainer.predict(images.x[3:4])
    np.testing.assert_allclose(alone, trainer.predict(images.x)[3:4], atol=1e-4)
    assert trainer.embed(images.x[:0]).shape == (0, trainer.params.hidden)


def test_the_defaults_learn_classes_that_differ_only_in_colour_or_brightness(trained):
    y = np.arange(64) % 4
    colours = np.array([[150, 0, 0], [0, 150, 0], [0, 0, 0], [150, 150, 150]])
    x = np.random.default_rng(0).integers(0, 100, (64, 8, 8, 3)) + colours[y, None, None]
    data = TrainingData(x.astype(np.uint8), y, 0 * y)
    assert accuracy(trained("epi-conmtl", data, channels=8), data) > 0.95


def test_the_defaults_tell_a_dark_spot_from_a_light_one_at_equal_brightness(trained):
    random, y = np.random.default_rng(0), np.arange(96) % 2
    x = random.normal(0, 5, (96, 8, 8, 3))
    x[y == 0, 3:5, 3:5] += 80
    x[y == 1, 3:5, 3:5] -= 80
    data = TrainingData((x - x.mean((1, 2), keepdims=True) + 128).astype(np.uint8), y, 0 * y)
    assert accuracy(trained("epi-conmtl", data, channels=8), data) > 0.95


@pytest.mark.parametrize("size", [(8, 8), (8, 200), (70, 90)])
@pytest.mark.parametrize("network", ["convnet", "lenet"])
def test_any_image_shape_trains_down_to_one_row_an_episode(trained, network, size):
    x = np.random.default_rng(0).integers(0, 256, (2, *size, 3), dtype=np.uint8)
    data = TrainingData(x, np.arange(2), np.zeros(2, int))
    trainer = trained("epi-conmtl", data, network=network, channels=4, epochs=1)
    assert np.isfinite(trainer.predict(x)).all()


def test_the_scale_of_a_column_and_constant_columns_do_not_matter(trained, table):
    x = np.hstack([table.x * np.float32([1e6, 1e-6, 1, 1, 1, 1]), np.full((72, 1), 0.1, "f")])
    data = replace(table, x=x)
    trainer = trained("pooled", data, epochs=10)
    assert accuracy(trainer, data) > 0.9
    np.testing.assert_array_equal(trainer.predict(x + np.eye(7, dtype="f")[6]), trainer.predict(x))


@pytest.mark.parametrize("second_order", [False, True])
def test_hardware_with_bfloat16_learns_in_it(trained, images, monkeypatch, second_order):
    monkeypatch.setattr(base, "native_bfloat16", lambda device: True)
    given = {"epochs": 15, "channels": 4, "jitter": 0.3, "second_order": second_order}
    trainer = trained("epi-conmtl", images, **given)
    assert "bfloat16" in trainer.notes()["precision"]
    assert accuracy(trainer, images) > 0.9


def test_where_bfloat16_fails_training_goes_on_in_float32_and_says_so(started, images, monkeypatch):
    def refuse(*arguments):
        raise RuntimeError("no kernel for BFloat16")

    monkeypatch.setattr(torch, "autocast", refuse)
    monkeypatch.setattr(base, "native_bfloat16", lambda device: True)
    trainer = started("epi-conmtl", images, channels=4)
    assert np.isfinite(trainer.step()["loss"])
    assert trainer.notes()["precision"].endswith("float32 was used: no kernel for BFloat16")


@pytest.mark.parametrize(("name", "reference"), [("adam", "Adam"), ("adamw", "AdamW")])
def test_adam_steps_as_torchs_does(name, reference):
    ours, theirs = (torch.linspace(-1, 1, 5).requires_grad_() for _ in range(2))
    group = Adam([ours], NetworkParams(optimizer=name, weight_decay=0.3))
    optimizer = getattr(torch.optim, reference)([theirs], 0.1, weight_decay=0.3)
    for _ in range(3):
        (ours.exp().sum() + theirs.exp().sum()).backward()
        group.step(0.1)
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(ours, theirs)


def test_muon_evens_out_singular_values():
    matrix = torch.randn(20, 6, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 7)
    values = torch.linalg.svdvals(orthogonalize(matrix))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_the_schedules_follow_their_descriptions():
    step, cycle = (NetworkParams(lr=1, epochs=20, schedule=s) for s in ("step", "one-cycle"))
    assert [rate(step, epoch, 0, 10) for epoch in (4, 5, 10)] == pytest.approx([1, 0.95, 0.9025])
    rates = [rate(cycle, epoch, 0, 1000) for epoch in (0, 2, 11, 20)]
    assert rates == pytest.approx([0, 1, 0.5, 0], abs=1e-3)


def test_random_crops_stay_inside_the_image_and_keep_enough_of_it():
    maps = random_crops(500, 0.3, torch.device("cpu"))
    assert maps.abs().sum(2).max() <= 1 + 1e-6
    assert 0.3 - 1e-6 <= maps[:, :, :2].det().min() < 0.35


def test_training_without_a_backbone_imports_neither_timm_nor_the_compiler():
    script = """
import sys, numpy as np
from sweepd_spaces.multitask import EpiConMTLParams
from sweepd_trainers import Context, Shape, TrainingData
from sweepd_trainers.multitask.episodic import EpiConMTL
for given in ({"recipe": "paper", "network": "lenet"}, {"network": "convnet"}):
    trainer = EpiConMTL(EpiConMTLParams.resolve(given, None), Shape((8, 8, 3), 2), Context())
    trainer.start(TrainingData(np.zeros((4, 8, 8, 3), "B"), np.arange(4) % 2, np.zeros(4, int)))
    trainer.step()
print([name for name in ("timm", "torchvision", "torch._dynamo") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
