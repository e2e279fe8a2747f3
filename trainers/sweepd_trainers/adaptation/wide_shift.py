"""Whether two sets of images, texts or spectra differ in little but who was sampled.

In so many dimensions other cameras or topics move the rows only slightly, and adapting seldom
harms. So here it is a change of sample that needs the evidence.
"""

from typing import Literal

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from sweepd_trainers.adaptation import columns
from sweepd_trainers.adaptation.preprocess import unit_rows
from sweepd_trainers.contract import Array

Kind = Literal["none", "sampling", "measurement"]

LEFT = 0.25
"""The share of the squared shift of the mean that an explanation may leave."""
NEAR = 0.1
"""The squared shift, as a share of the rows' variance, within which the source's classifier is
taken to count the target's classes."""
ONE_SHARE, ALL_SHARES = 0.15, 0.25
"""A large change in one class's share, and in the shares together (their total variation)."""


def examine(source: Array, y: Array, target: Array, images: bool) -> tuple[Kind, str]:
    """The kind of shift, and the evidence in words."""
    if columns.like_words(source):
        source, target = (np.sqrt(np.abs(x)) for x in (source, target))
    source, target = (unit_rows(columns.flat(x).copy()) for x in (source, target))
    centre = source.mean(axis=0)
    source -= centre
    target -= centre
    shift = target.mean(axis=0)
    size, variance = float(shift @ shift), float(np.vdot(source, source)) / len(source)
    chance = variance * (1 / len(source) + 1 / len(target))
    # Light and contrast are the main axis of pixels, and those are what other cameras change.
    if not images and size > 4 * chance and _off_main_axis(source, shift) < LEFT * size:
        return "sampling", "the target lies further along the source's main axis"
    left = columns.unexplained(shift, columns.class_means(source, y)[0])
    other_shares = size > 4 * chance and left < LEFT * size
    if not other_shares and left < NEAR * variance + chance:
        changes = np.abs(_share_changes(source, y, target, variance))
        by_chance = left < 1.2 * chance
        other_shares = changes.max() > ONE_SHARE or (by_chance and changes.sum() / 2 > ALL_SHARES)
    if other_shares:
        return "sampling", "the classes have other shares"
    if size < 1.5 * chance:
        return "none", "the mean row moved by no more than chance"
    return "measurement", "the mean row moved, and not as other class shares would move it"


def _off_main_axis(source: Array, shift: Array) -> float:
    axis = shift
    for _ in range(8):
        axis = source @ axis @ source
        axis /= np.linalg.norm(axis) or 1
    return float(shift @ shift - (shift @ axis) ** 2)


def _share_changes(source: Array, y: Array, target: Array, variance: float) -> Array:
    """How much more often ridge regression names each class in the target than in the source,
    where each row is left out in turn."""
    labels = np.eye(y.max() + 1, dtype=np.float32)[y]
    shares = labels.mean(axis=0)
    gram = source @ source.T / np.float32(variance or 1) + np.eye(len(y), dtype=np.float32)
    inverse = cho_solve(cho_factor(gram), np.eye(len(y), dtype=np.float32))
    dual = inverse @ (labels - shares)
    held_out = labels - dual / inverse.diagonal()[:, None]
    scores = target @ (source.T @ dual) / (variance or 1) + shares
    before, after = (np.bincount(s.argmax(1), minlength=len(shares)) for s in (held_out, scores))
    return after / len(target) - before / len(y)
