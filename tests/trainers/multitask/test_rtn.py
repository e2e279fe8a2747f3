from dataclasses import replace

import numpy as np
import torch
from scipy.io import loadmat

from sweepd_spaces.multitask import RTNParams
from sweepd_trainers import Context, Shape, TrainingData
from sweepd_trainers.adaptation.rtn import RTN, tensor_mmd
from sweepd_trainers.profiler import profile


def by_default(x, y, target, **given):
    x, target, classes = x.astype("f"), target.astype("f"), int(y.max()) + 1
    rows = np.split(np.arange(len(x) + len(target)), [len(x)])
    params = RTNParams.resolve(
        given, profile(np.vstack([x, target]), *rows, classes=classes, tasks=1)
    )
    trainer = RTN(params, Shape(x.shape[1:], classes), Context())
    trainer.start(TrainingData(x, y, 0 * y, target))
    for _ in range(params.steps()):
        trainer.step()
    return trainer


def test_the_tensor_mmd_is_that_of_the_explicit_products():
    torch.manual_seed(0)
    features, logits = torch.randn(7, 4).double(), torch.randn(7, 3).double()
    products = torch.einsum("rb,rc->rbc", features, logits).flatten(1)
    squares = torch.cdist(products, products).square()
    kernel = sum((-squares / (squares.mean() * width)).exp() for width in (0.25, 0.5, 1, 2, 4))
    signs = torch.tensor([1 / 3] * 3 + [-1 / 4] * 4, dtype=torch.float64)
    torch.testing.assert_close(tensor_mmd(features, logits, 3), signs @ kernel @ signs)


def test_rtn_adapts_to_a_shifted_target(trained, table):
    data = replace(table, target=table.x + np.float32([4, 0, -6, 0, 0, 0]))

    def accuracy(**given):
        trainer = trained("rtn", data, epochs=30, **given)
        return (trainer.predict_target().argmax(1) == data.y).mean()

    assert accuracy() > accuracy(mmd_weight=0.0, entropy_weight=0.0) + 0.1


def test_with_both_weights_off_no_target_row_reaches_training(trained, images):
    (off,) = RTNParams.starts({}, None)
    first, second = (
        trained("rtn", replace(images, target=target), **off, epochs=1, channels=4).weights()
        for target in (images.x, 255 - images.x)
    )
    np.testing.assert_equal(first, second)


def test_the_defaults_leave_a_target_of_one_class_alone():
    random, y = np.random.default_rng(0), np.arange(300) % 3
    x, target = random.normal(size=(2, 300, 4)) + 3 * np.eye(4)[[y, 0 * y]]
    default, forced = (
        by_default(x, y, target, epochs=8),
        by_default(x, y, target, epochs=8, mmd_weight=3.0),
    )
    assert (forced.predict_target().argmax(1) == 0).mean() < 0.8
    assert (default.predict_target().argmax(1) == 0).mean() > 0.9
    assert "source alone" in default.notes()["adapt"]


def test_a_column_that_hardly_varies_in_the_source_does_not_swamp_the_target():
    random, y = np.random.default_rng(0), np.arange(300) % 3
    x, target = random.normal(size=(2, 300, 60)) + 4 * np.eye(60)[y]
    x[:, 50:] *= 1e-4
    assert (by_default(x, y, target, epochs=8).predict_target().argmax(1) == y).mean() > 0.9


def test_the_defaults_beat_the_nearest_neighbour_from_mnist_to_usps(benchmark_data):
    file = loadmat(benchmark_data / "mnist_usps/MNIST_vs_USPS.mat")
    trainer = by_default(file["X_src"].T, file["Y_src"].ravel().astype(int) - 1, file["X_tar"].T)
    assert (trainer.predict_target().argmax(1) + 1 == file["Y_tar"].ravel()).mean() > 0.66
