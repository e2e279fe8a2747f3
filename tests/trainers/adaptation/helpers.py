"""Small problems, and each method's pieces written out in full as the papers give them."""

import numpy as np

from sweepd_spaces import catalog
from sweepd_trainers.contract import Context, Reuse, Shape, TrainingData, build

KERNEL_METHODS = ["mtuda-rls", "mtuda-svm", "arrls", "arsvm"]
METHODS = [*KERNEL_METHODS, "nearest-neighbor", "sa", "jda", "jgsa"]
OFTEN = Reuse(trials=100, bytes=2**28)


def blobs(source=60, target=50, features=40, classes=3, noise=1.5, seed=0):
    """Source rows and labels, then shifted target rows and labels."""
    rng = np.random.default_rng(seed)
    centres, shift = rng.normal(size=(classes, features)), rng.normal(size=features) / 2
    y, truth = np.arange(source) % classes, np.arange(target) % classes
    x = centres[y] + noise * rng.normal(size=(source, features))
    shifted = centres[truth] + shift + noise * rng.normal(size=(target, features))
    return x.astype(np.float32), y, shifted.astype(np.float32), truth


def fit(name, x, y, target, *, classes=None, context=None, key=None, profile=None, **given):
    declaration = catalog.find(name)
    params = declaration.params.resolve({"adapt": "always", **given}, profile)
    shape = Shape(x.shape[1:], classes or int(y.max()) + 1)
    trainer = build(declaration, params, shape, context or Context())
    trainer.start(TrainingData(x, y, np.zeros_like(y), target, *([key] if key else [])))
    trainer.step()
    return trainer


def accuracy(trainer, truth):
    return (trainer.predict_target().argmax(axis=1) == truth).mean()


def unit(x):
    x = x.astype(np.float64)
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def squared_distances(a, b):
    return np.square(a[:, None] - b[None]).sum(axis=2)


def class_distances(source, y, target):
    """Minus the squared distance from each target row to the nearest source row of each class."""
    distances = squared_distances(target, source)
    return np.column_stack([-distances[:, y == c].min(axis=1) for c in np.unique(y)])


def gram(x, kernel="gaussian", width=1.0):
    return x @ x.T if kernel == "linear" else np.exp(-squared_distances(x, x) / (2 * width**2))


def laplacian(x, neighbors):
    cosines = x @ x.T
    least = np.sort(cosines, axis=1)[:, [-neighbors - 1]]
    graph = np.where(cosines >= least, cosines.clip(min=0), 0)
    graph = np.maximum(graph, graph.T)
    return np.eye(len(x)) - graph / np.sqrt(np.outer(graph.sum(1), graph.sum(1)))


def iterate(scores_for, labels, rounds=10):
    for _ in range(rounds):
        scores = scores_for(labels)
        labels = scores.argmax(axis=1)
    return scores
