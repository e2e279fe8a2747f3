"""The memory that a neural trial takes. `benchmarks.device_memory` checks it."""

from math import prod
from typing import TYPE_CHECKING

from sweepd_spaces.backbones import SMALL_IMAGE, backbone_size
from sweepd_spaces.profile import DataProfile

if TYPE_CHECKING:
    from sweepd_spaces.multitask_networks import NetworkParams

FROZEN_FEATURES = 2048
"""Assumed, as the estimate is made before the network is loaded."""


def row_bytes(params: "NetworkParams", data: DataProfile) -> int:
    """Of all rows, as the trainer holds them."""
    width = FROZEN_FEATURES if params.network == "frozen" else prod(data.shape)
    floats = params.network == "frozen" or data.kind == "features"
    return (data.rows + data.target_rows) * width * (4 if floats else 1)


def weight_bytes(params: "NetworkParams", data: DataProfile) -> int:
    width, trunk, _ = _trunk(params, data)
    dense = width + max(0, params.layers - 1) * params.hidden + data.classes * data.tasks
    return trunk + 4 * params.hidden * dense


def batch_rows(params: "NetworkParams", data: DataProfile) -> int:
    return min(params.batch_size, data.rows) * params.ensemble_size()


def activation_bytes(params: "NetworkParams", data: DataProfile, on_gpu: bool) -> int:
    """Of a training step, or of a batch of predictions, which keeps less of more rows."""
    width, _, trunk = _trunk(params, data)
    dense = 4 * width + 4 * (1 + params.layers) * params.hidden + 4 * data.classes * data.tasks
    predicted = params.prediction_batch(on_gpu) * params.ensemble_size()
    predicted //= 4 if params.network == "finetune" else 2
    return int((trunk + 4 * dense) * max(batch_rows(params, data) * params.passes(), predicted))


def _trunk(params: "NetworkParams", data: DataProfile) -> tuple[int, int, int]:
    """Its outputs, the bytes of its weights, and the bytes of one row's activations."""
    if params.network == "frozen":
        return FROZEN_FEATURES, 0, 0
    if params.network == "finetune":
        return FROZEN_FEATURES, *backbone_size(params.backbone)
    values = prod(data.shape)
    if params.network == "mlp":
        return values + params.embedding_width(values) + data.tasks, 0, 0
    pixels = min(values // 3, SMALL_IMAGE**2)
    if params.network == "lenet":
        return 4 * pixels, 2**20, 300 * pixels + 4 * values
    channels = params.channels
    return 20 * channels, 2000 * channels**2, (5 * channels + 80) * pixels + 4 * values
