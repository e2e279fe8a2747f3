"""The names of pretrained networks, and the data that calls for one."""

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


def photographs(data: DataProfile | None) -> bool:
    """Whether the rows are images large enough for a pretrained network to be the better start."""
    return data is not None and data.kind == "images" and max(data.shape[:2]) > SMALL_IMAGE
