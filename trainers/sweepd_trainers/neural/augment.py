"""Random changes to a whole batch of (rows, 3, height, width) images in [0, 1], on their device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from sweepd_spaces.multitask_networks import NetworkParams


def augment(x: Tensor, params: NetworkParams, size: tuple[int, ...], epoch: int) -> Tensor:
    """Under `one-cycle`, jitter and colour changes ease off over the last quarter of the epochs."""
    left = 1 - (epoch + 0.5) / params.epochs if params.schedule == "one-cycle" else 1
    strength = min(1, 0.25 + 3 * max(0, left))

    def chosen(share: float) -> Tensor:
        return torch.rand(len(x), 1, 1, 1, device=x.device) < share

    if params.network == "finetune":
        x = _resample(x, random_crops(len(x), params.crop, x.device), size)
    elif params.jitter:
        x = jittered(x, strength * params.jitter, size)
    if params.flip:
        x = torch.where(chosen(0.5), x.flip(3), x)
    if params.invert:
        x = (chosen(strength * params.invert).float() - x).abs()
    if params.shuffle_channels:
        shuffled = chosen(strength * params.shuffle_channels)
        noise = torch.rand(len(x), 3, 1, 1, device=x.device) * shuffled
        x = x.gather(1, noise.argsort(dim=1, stable=True).expand_as(x))
    return x


def jittered(x: Tensor, strength: float, size: tuple[int, ...]) -> Tensor:
    return _resample(x, _jitters(len(x), strength, x.device), size)


def random_crops(rows: int, least_area: float, device: torch.device) -> Tensor:
    """(rows, 2, 3) affine maps onto boxes inside the image, of aspect 3:4 to 4:3."""
    area, aspect, left, top = torch.rand(4, rows, device=device)
    side = (least_area + (1 - least_area) * area).sqrt()
    stretch = (4 / 3) ** (aspect - 0.5)
    box = torch.stack([side * stretch, side / stretch], 1).clamp(max=1)
    middle = (1 - box) * (2 * torch.stack([left, top], 1) - 1)
    return torch.cat([box.diag_embed(), middle[:, :, None]], 2)


def _jitters(rows: int, strength: float, device: torch.device) -> Tensor:
    turn, zoom, stretch, shear, right, down = strength * (
        2 * torch.rand(6, rows, device=device) - 1
    )
    cos, sin = (turn * math.radians(15)).cos(), (turn * math.radians(15)).sin()
    wide, tall = (0.15 * zoom + 0.1 * stretch).exp(), (0.15 * zoom - 0.1 * stretch).exp()
    first = [wide * cos, 0.15 * shear - wide * sin, 0.12 * right]
    return torch.stack([*first, tall * sin, tall * cos, 0.12 * down], 1).view(rows, 2, 3)


def _resample(x: Tensor, maps: Tensor, size: tuple[int, ...]) -> Tensor:
    grid = functional.affine_grid(maps, [len(x), 3, *size], align_corners=False)
    return functional.grid_sample(x, grid, padding_mode="border", align_corners=False)
