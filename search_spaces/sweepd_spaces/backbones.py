"""The names of pretrained networks, and the data that calls for one."""

import re

from sweepd_spaces.profile import DataProfile

BACKBONE_PATTERN = r"^[a-z][a-z0-9_]{0,79}(\.[A-Za-z0-9_-]{1,80})?$"
"""A timm model name with an optional tag, or `alexnet`. It has no `/` or `:`, so it cannot be a
path, a URL or a hub repository of the caller's choosing."""

DEFAULT_BACKBONE = "vit_base_patch14_dinov2.lvd142m"
FINETUNED_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
"""Smaller, since it runs for every image in every epoch, and not just once."""
PAPER_BACKBONE = "resnet18.tv_in1k"
SMALL_IMAGE = 64
"""The longest side, in pixels, of an image that a small network learns from scratch."""
_SIZES = {  # by the first match: millions of weights, and MiB of activations an image
    "alexnet": (58, 5),
    "resnet18": (12, 24),
    "resnet(26|34|50)": (26, 90),
    "giant|huge": (1150, 1700),
    "large": (310, 600),
    "(vit|deit).*(tiny|small)": (23, 80),
    "": (90, 230),
}


def backbone_size(name: str) -> tuple[int, int]:
    """The bytes of its weights, and of what training keeps of one 224-pixel image."""
    weights, activations = next(size for key, size in _SIZES.items() if re.search(key, name))
    return 4_000_000 * weights, 2**20 * activations


def extraction_bytes(backbone: str | None, on_gpu: bool) -> int:
    """While a frozen backbone runs: two copies of its weights, and a few layers' outputs."""
    weights, activations = backbone_size(backbone) if backbone else (0, 0)
    return 2 * weights + (64 if on_gpu else 4) * activations // 8


def photographs(data: DataProfile | None) -> bool:
    """Whether the rows are images large enough for a pretrained network to be the better start."""
    return data is not None and data.kind == "images" and max(data.shape[:2]) > SMALL_IMAGE
