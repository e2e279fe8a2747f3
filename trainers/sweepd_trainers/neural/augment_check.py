"""Which augmentations the training images show to be harmful.

Each image's class is guessed from its nearest other image, first among the images as they are and
then among them and their augmented copies. An augmentation that turns one class into another makes
the second guess worse.
"""

import torch
from torch import Tensor
from torch.nn import functional

from sweepd_spaces.multitask_recipes import CHECKED_AUGMENTATION
from sweepd_trainers.contract import Array
from sweepd_trainers.neural.augment import jittered

ROWS, SIDE, LEVELS = 1500, 14, 5
STANDARD_ERRORS = 2


def doubtful_augmentations(images: Array, labels: Array) -> list[str]:
    """The names, among `CHECKED_AUGMENTATION`, that these uint8 images do not show harmless."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        rows = torch.randperm(len(labels))[:ROWS].numpy()
        x, y = torch.tensor(images[rows]).permute(0, 3, 1, 2), torch.tensor(labels[rows])
        x = torch.cat([_shrunk(part / 255, 2 * SIDE) for part in x.split(64)])
        turned = (torch.arange(3) + torch.randint(1, 3, (len(x), 1)))[:, :, None, None] % 3
        copies = {
            "jitter": jittered(x, CHECKED_AUGMENTATION["jitter"], x.shape[2:]),
            "invert": 1 - x,
            "shuffle_channels": x.gather(1, turned.expand_as(x)),
        }
    chance, informative, harmful = (y[:, None] == y).float().mean(), False, set()
    for view in (_shapes, _colours):
        plain = view(x)
        distance, right = _nearest(plain, plain, y)
        error = (chance * (1 - chance) / len(y)).sqrt()
        informative |= bool(right.float().mean() > chance + STANDARD_ERRORS * error)
        for name, copy in copies.items():
            to_copy, right_by_copy = _nearest(plain, view(copy), y)
            change = (right_by_copy.float() - right.float())[to_copy < distance]
            if change.sum() < -STANDARD_ERRORS * change.norm():
                harmful.add(name)
    # Where neighbours say nothing of the class, it may lie in a small patch of colour. And a class
    # that lies in its colour does not survive a negative either.
    if not informative or "shuffle_channels" in harmful:
        harmful |= {"invert", "shuffle_channels"}
    return sorted(harmful)


def _shrunk(x: Tensor, side: int) -> Tensor:
    return functional.adaptive_avg_pool2d(x, (min(x.shape[2], side), min(x.shape[3], side)))


def _shapes(x: Tensor) -> Tensor:
    x = _shrunk(x, SIDE)
    return functional.normalize((x - x.mean((2, 3), keepdim=True)).flatten(1))


def _colours(x: Tensor) -> Tensor:
    """The root of each colour's share of the image, wherever it lies."""
    red, green, blue = (x * LEVELS).long().clamp(0, LEVELS - 1).flatten(2).unbind(1)
    cells = (red * LEVELS + green) * LEVELS + blue
    counts = torch.zeros(len(x), LEVELS**3).scatter_add_(1, cells, torch.ones(cells.shape))
    return torch.cat([functional.normalize(counts.sqrt()), x.mean((2, 3))], 1)


def _nearest(queries: Tensor, others: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The distance to the nearest row that is not the query's own, and whether it has its class."""
    distance, nearest = torch.cdist(queries, others).fill_diagonal_(torch.inf).min(1)
    return distance, y[nearest] == y
