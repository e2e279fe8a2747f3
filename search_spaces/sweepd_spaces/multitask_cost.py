"""The memory that a neural trial takes. `benchmarks.device_memory` checks it."""

import re
from math import prod
from typing import TYPE_CHECKING

from sweepd_spaces.backbones import SMALL_IMAGE
from sweepd_spaces.profile import DataProfile

if TYPE_CHECKING:
    from sweepd_spaces.multitask_networks import NetworkParams

MIB = 2**20
_BACKBONES = {  # by the first match: millions of weights, and MiB of activations an image
    "alexnet": (58, 5),
    "resnet(10|18|34)": (22, 36),
    "resnet(26|50)": (26, 90),
    "giant|huge": (1150, 1700),
    "large": (310, 600),
    "tiny|small": (50, 120),
    "": (90, 230),
}
FROZEN_FEATURES = 2048
"""Assumed, as the estimate is made before the network is loaded."""


def with_gpu_overhead(tensors: int) -> int:
    """Adds the gaps that torch's allocator leaves, and the workspaces of cuBLAS and cuDNN."""
    return tensors * 5 // 4 + 256 * MIB


def backbone_size(name: str) -> tuple[int, int]:
    """The bytes of its weights, and of what training keeps of one 224-pixel image."""
    weights, activations = next(v for key, v in _BACKBONES.items() if re.search(key, name))
    return 4_000_000 * weights, MIB * activations


def extraction_bytes(backbone: str, on_gpu: bool) -> int:
    """While a frozen backbone runs: two copies of its weights, and a few of its layers' outputs."""
    weights, activations = backbone_size(backbone)
    return 2 * weights + (64 if on_gpu else 4) * activations // 6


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
        return 4 * pixels, MIB, 400 * pixels + 4 * values
    channels = params.channels
    return 20 * channels, 2000 * channels**2, (8 * channels + 100) * pixels + 4 * values
