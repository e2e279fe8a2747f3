"""Small data, and neural trainers started on it."""

import numpy as np

from sweepd_spaces import DataProfile, catalog, multitask
from sweepd_trainers.contract import Context, Shape, TrainingData, build

NAMES = [declaration.name for declaration in multitask.TRAINERS]


def bars(**more):
    """A bright bar in one of three places, on coloured noise."""
    y = np.arange(24) % 3
    x = np.random.default_rng(0).integers(0, 100, (24, 12, 10, 3), dtype=np.uint8)
    for image, label in zip(x, y, strict=True):
        image[4 * label : 4 * label + 3] += 150
    return TrainingData(x, y, np.arange(24) // 8, target=x[::2], **more)


def start(name, data, context=None, **given):
    shape = Shape(data.x.shape[1:], int(data.y.max()) + 1, int(data.task.max()) + 1)
    profile = DataProfile(
        kind="images" if data.x.ndim > 2 else "features",
        shape=shape.row,
        classes=shape.classes,
        tasks=shape.tasks,
        rows=len(data.y),
    )
    declaration = catalog.find(name)
    if name == "rtn":  # most tests are of the method itself
        given = {"adapt": "always"} | given
    params = declaration.params.resolve(given, profile)
    trainer = build(declaration, params, shape, context or Context())
    trainer.start(data)
    return trainer
