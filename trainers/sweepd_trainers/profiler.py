"""Describes the rows that a trainer will see, for the defaults that follow the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sweepd_spaces import DataProfile
from sweepd_spaces.schema import Column
from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.matrices import thinning


def profile(
    inputs: Array,
    train: Array,
    target: Array | None = None,
    *,
    classes: int,
    tasks: int = 1,
    encoder: Encoder | None = None,
    table: Sequence[Column] = (),
) -> DataProfile:
    """Reads `inputs` at `train` and `target` alone, as `encoder` gives them."""
    visible = train if target is None else np.concatenate([train, target])
    shape = (encoder.width,) if encoder else inputs.shape[1:]
    x = inputs[visible[thinning(len(visible), max(shape, inputs.shape[1:]))]]
    return DataProfile(
        kind="images" if len(shape) > 1 else "features",
        shape=shape,
        classes=classes,
        tasks=tasks,
        rows=len(train),
        target_rows=len(visible) - len(train),
        **statistics(encoder.transform(x, table) if encoder else x),
    )


def statistics(x: Array) -> dict[str, Any]:
    """The fields of `DataProfile` that describe values. Blanks are passed over."""
    zeros = 1 - np.count_nonzero(x) / x.size
    if x.ndim > 2:
        return {"counts": True, "nonnegative": True, "zeros": zeros, "scale_spread": 1.0}
    blank = np.isnan(x)
    counts = np.maximum(len(x) - blank.sum(axis=0), 1)
    x = np.where(blank, 0, x)
    nonnegative = bool(x.min() >= 0)
    centred = x - (x.sum(axis=0, dtype=np.float64) / counts).astype(x.dtype)
    centred[blank] = 0
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / counts)
    varying = deviations[deviations > 0]
    return {
        "counts": nonnegative and bool((x == np.rint(x)).all()),
        "nonnegative": nonnegative,
        "zeros": zeros,
        "scale_spread": float(varying.max() / np.median(varying)) if len(varying) else 1.0,
    }
