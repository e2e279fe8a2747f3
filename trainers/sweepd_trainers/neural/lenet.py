"""The paper's LeNet, arranged for a CPU.

Nine tenths of its arithmetic is the second 5×5 convolution. Done in the Fourier domain that is a
fifth as many multiplications, and the transforms are small matrix products, so autograd gives the
first and second derivatives at the same speed. Activations are (height, width, rows, channels),
in which order no step needs a transpose.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

KERNEL = 5


class LeNet(nn.Module):
    """Twice: 5×5 convolution, ELU, 3×3 max-pool of stride 2. ELU is monotone, so it goes last."""

    def __init__(self, channels: int, size: tuple[int, ...]) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, 32, KERNEL, padding="same")
        self.second = nn.Conv2d(32, 64, KERNEL, padding="same")
        height, width = (((side - 1) // 2 - 1) // 2 for side in size)
        self.width = 64 * height * width

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return self.direct(x)
        assert self.first.bias is not None and self.second.bias is not None
        x = _patch_convolution(x.permute(2, 3, 0, 1), self.first.weight)
        x = functional.elu(_max_pool(x) + self.first.bias)
        x = functional.elu(_max_pool(fourier_convolution(x, self.second.weight)) + self.second.bias)
        return x.permute(2, 3, 0, 1).flatten(1)

    def direct(self, x: Tensor) -> Tensor:
        for convolution in (self.first, self.second):
            x = functional.elu(functional.max_pool2d(convolution(x), 3, 2))
        return x.flatten(1)


def _patch_convolution(x: Tensor, weight: Tensor) -> Tensor:
    """For few input channels: one product of every pixel's patch with the filters."""
    padded = functional.pad(x.permute(3, 0, 1, 2), (0, 0) + (KERNEL // 2,) * 4).contiguous()
    patches = padded.unfold(1, KERNEL, 1).unfold(2, KERNEL, 1).permute(0, 4, 5, 1, 2, 3)
    filters = weight.flatten(1).T.contiguous()
    return (patches.reshape(len(filters), -1).T @ filters).view(*x.shape[:3], -1)


def _max_pool(x: Tensor) -> Tensor:
    """As a selection, whose derivatives of every order are cheap."""
    height, width, rows, channels = x.shape
    planes = x.detach().view(1, height, width, -1).permute(0, 3, 1, 2)
    pixels = functional.max_pool2d(planes, 3, 2, return_indices=True)[1][0].permute(1, 2, 0)
    chosen = torch.arange(rows * channels).add(pixels, alpha=rows * channels)
    return x.view(-1).index_select(0, chosen.flatten()).view(*pixels.shape[:2], rows, channels)


def fourier_convolution(x: Tensor, weight: Tensor) -> Tensor:
    """A zero-padded convolution of (height, width, rows, channels), with no bias."""
    height, width, rows, channels = x.shape
    down, across, filters, back = _transforms(height, width, x.dtype)
    count = len(down) // 2
    x = torch.bmm(
        across.expand(count, -1, -1), (down @ x.view(height, -1)).view(count, 2 * width, -1)
    )
    weight = filters @ weight.permute(2, 3, 1, 0).reshape(KERNEL**2, -1)
    x = torch.bmm(x.view(len(filters), rows, channels), weight.view(len(filters), channels, -1))
    x = torch.bmm(back.expand(count, -1, -1), x.view(count, len(across), -1))
    return (down.T @ x.view(len(down), -1)).view(height, width, rows, -1)


@cache
def _transforms(height: int, width: int, dtype: torch.dtype) -> list[Tensor]:
    """Real matrices: the transform down the image, across it, of the filters, and back across.

    A period of side + 2 is enough, as both edges share one strip of zeros. The input is real, so
    half of the vertical frequencies are left out. Each complex product takes three real ones:
    (a + bi)(c + di) = k₁ − k₃ + (k₁ + k₂)i, with k = (a + b)c, a(d − c), b(c + d).
    """
    tall, wide = height + KERNEL // 2, width + KERNEL // 2
    vertical, horizontal = np.arange(tall // 2 + 1) / tall, np.arange(wide) / wide
    taps = KERNEL // 2 - np.arange(KERNEL)

    def waves(frequencies: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return np.exp(-2j * np.pi * np.outer(frequencies, positions))

    down, across = waves(vertical, np.arange(height)), waves(horizontal, np.arange(width))
    real, imag = np.hstack([across.real, -across.imag]), np.hstack([across.imag, across.real])
    scale = np.where(vertical % 0.5 == 0, 1, 2) / (tall * wide)
    taken = np.einsum("f,fa,gb->fgab", scale, waves(vertical, taps), waves(horizontal, taps))
    c, d = taken.real, taken.imag
    matrices = (
        np.stack([down.real, down.imag], 1).reshape(-1, height),
        np.stack([real + imag, real, imag], 1).reshape(-1, 2 * width),
        np.stack([c, d - c, c + d], 2).reshape(-1, KERNEL**2),
        np.stack([real + imag, imag, -real], 1).reshape(-1, 2 * width).T,
    )
    return [torch.tensor(matrix, dtype=dtype).contiguous() for matrix in matrices]
