"""The data sets that need no download. They are made alike on every machine."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from sweepd.data.blocks import Block, Labels
from sweepd_trainers.contract import Array
from sweepd_trainers.inputs import as_pixels, resized

_CENTRES = {"source": [(0, 2), (2, 0)], "target": [(-1, -1), (2, 0)]}


def two_gaussians() -> list[Block]:
    """The centres are the paper's; it gives neither the spread nor the number of rows."""
    rng = np.random.RandomState(0)  # the one generator whose stream NumPy never changes
    y = np.repeat([0, 1], 100)
    return [
        _block(name, np.array(centres)[y] + 0.5 * rng.standard_normal((len(y), 2)), y)
        for name, centres in _CENTRES.items()
    ]


def mini_digits() -> list[Block]:
    """Three runs of scikit-learn's digits, so that no drawing is in two domains."""
    # Its file and not `load_digits`, since importing scikit-learn takes a second.
    package = find_spec("sklearn")
    assert package and package.origin
    table = np.loadtxt(Path(package.origin).parent / "datasets/data/digits.csv.gz", delimiter=",")
    ink = resized(as_pixels(table[:, :64].reshape(-1, 8, 8) / 16), (16, 16, 3)) / 255
    plain, coloured, noisy = np.array_split(ink, 3)
    rng = np.random.RandomState(0)
    paper = rng.uniform(0, 0.5, (len(coloured), 1, 1, 3))
    pen = rng.uniform(0.3, 1, paper.shape)
    grain = rng.standard_normal((len(noisy), 16, 16, 1))
    domains = {
        "plain": plain,
        "coloured": paper + (pen - paper) * coloured,
        "noisy": 0.25 + 0.5 * noisy + 0.2 * grain,
    }
    return [
        _block(name, as_pixels(x.clip(0, 1)), y)
        for (name, x), y in zip(domains.items(), np.array_split(table[:, 64], 3), strict=True)
    ]


def _block(domain: str, x: Array, y: Array) -> Block:
    return Block("built in", domain, None, x, Labels.of_array(y))


BUILT_IN: dict[str, tuple[Callable[[], list[Block]], str]] = {
    "two-gaussians": (
        two_gaussians,
        "Generated after the synthetic problem of Zhang, Li and Ogunbona, arXiv 1803.09208",
    ),
    "mini-digits": (
        mini_digits,
        "Alpaydin and Kaynak 1998, Optical Recognition of Handwritten Digits (UCI), as shipped "
        "with scikit-learn; enlarged, coloured and noised by sweepd",
    ),
}
