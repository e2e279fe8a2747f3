"""The network of every neural trainer: a trunk for the kind of input, dense layers and heads."""

from math import log, prod
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from sweepd_spaces.backbones import SMALL_IMAGE
from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_spaces.multitask_recipes import SMALLEST_IMAGE
from sweepd_trainers.backbones import Backbone, centre, load_backbone
from sweepd_trainers.contract import Shape
from sweepd_trainers.neural.lenet import LeNet
from sweepd_trainers.neural.tabular import MemberFactors, Scaling, flat


class ConvNet(nn.Module):
    """Convolutions with BatchNorm on the standardised image, beside its brightness and contrast."""

    def __init__(self, colours: int, channels: int, size: tuple[int, ...]) -> None:
        super().__init__()
        self.stem = nn.Conv2d(colours, channels, 5, stride=2, padding=2)
        nn.init.zeros_(cast(Tensor, self.stem.bias))
        width, sides = 2 * channels, [(side + 3) // 4 for side in size]
        layers = _block(channels, width, stride=2) + _block(width, width)
        while max(sides) > 4:
            layers += _block(width, width + channels, stride=2)
            width, sides = width + channels, [(side + 1) // 2 for side in sides]
        padding = (int(sides[0] < 4), int(sides[1] < 4))
        self.body = nn.Sequential(*layers, *_block(width, width + channels, padding=padding))
        self.width = 4 * (width + channels) + 2 * colours

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous()
        colour = x.mean((2, 3))
        x = x - colour[:, :, None, None]
        contrast = x.square().mean((2, 3))
        x = x * (contrast.mean(1) + 1e-4).rsqrt()[:, None, None, None]
        # Until the bias learns otherwise, light on dark gives the same as dark on light.
        x = self.body(self.stem(x.contiguous(memory_format=torch.channels_last)).abs())
        x = functional.adaptive_avg_pool2d(x, 2).flatten(1)
        return torch.cat([x, 4 * colour - 2, 4 * contrast.sqrt()], 1)


class _BatchNorm(nn.BatchNorm2d):
    """Its statistics start from the first batch's, so that a short run also predicts well."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        assert self.running_mean is not None and self.running_var is not None
        assert self.num_batches_tracked is not None
        mean, variance = torch.zeros(2, self.num_features, dtype=self.weight.dtype, device=x.device)
        x = functional.batch_norm(x, mean, variance, self.weight, self.bias, True, 1.0)
        share = (3 / (2 + self.num_batches_tracked.add_(1))).clamp(min=0.1)
        self.running_mean.lerp_(mean, share.to(mean.dtype))
        self.running_var.lerp_(variance, share.to(mean.dtype))
        return x


def _block(
    inputs: int, outputs: int, stride: int = 1, padding: tuple[int, int] = (1, 1)
) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding, bias=False)
    return [convolution, _BatchNorm(outputs), nn.ReLU(inplace=True)]


class Network(nn.Module):
    """Maps `inputs(rows)` to features (rows, hidden) and logits (rows, heads, classes)."""

    trunk: Scaling | LeNet | ConvNet | Backbone

    def __init__(
        self, params: NetworkParams, shape: Shape, heads: int, folder: Path | None, pretrained: bool
    ) -> None:
        super().__init__()
        self.size: tuple[int, ...] = ()
        """Of the images that the trunk takes; empty if it takes flat rows."""
        self.grey, self.mixed_precision, self.heads = False, False, heads
        self.members = params.ensemble_size()
        self.tasks = shape.tasks if params.takes_task() else 0
        """The columns that name a row's task."""
        if params.network in ("mlp", "frozen"):
            self.trunk = Scaling(prod(shape.row), params, self.tasks)
        elif params.network == "finetune":
            self.trunk = load_backbone(params.backbone, folder, pretrained=pretrained)
            self.size = (self.trunk.size,) * 2
        else:
            shrink = min(1, SMALL_IMAGE / max(shape.row[:2]))
            self.size = tuple(max(SMALLEST_IMAGE, round(side * shrink)) for side in shape.row[:2])
            self.grey, colours = params.grey, 1 if params.grey else 3
            if params.network == "lenet":
                self.trunk = LeNet(colours, self.size)
            else:
                self.trunk = ConvNet(colours, params.channels, self.size)
        if not isinstance(self.trunk, LeNet):
            self.trunk.to(memory_format=torch.channels_last)
        self.dense = nn.Sequential()
        for layer in range(max(1, params.layers)):
            inputs = params.hidden if layer else self.trunk.width
            self.dense.extend([nn.Dropout(params.dropout), nn.Linear(inputs, params.hidden)])
            if params.layers:
                self.dense.append(nn.ELU() if params.network == "lenet" else nn.GELU())
        if self.members > 1:
            for linear in self.dense:
                if isinstance(linear, nn.Linear):  # or the members' signs slow the first steps
                    nn.init.kaiming_uniform_(linear.weight)
            self.dense.insert(0, MemberFactors(self.members, self.trunk.width))
            self.dense.append(MemberFactors(self.members, params.hidden))
        self.head = nn.Linear(params.hidden, heads * shape.classes)

    def inputs(self, rows: Tensor, task: Tensor | None = None, *, whole: bool = False) -> Tensor:
        """Stored rows as the network takes them; `whole` leaves cropping to the augmentation.

        A `task` of −1 is unknown.
        """
        if self.tasks:
            if task is None:
                return functional.pad(flat(rows), (0, self.tasks))
            named = task[:, None] == torch.arange(self.tasks, device=task.device)
            return torch.cat([flat(rows), named], 1)
        if not self.size:
            return rows
        if isinstance(self.trunk, Backbone) and not whole:
            return centre(rows, self.trunk.size)
        x = rows.permute(0, 3, 1, 2) / 255
        size = (
            [side * 8 // 7 for side in self.size] if isinstance(self.trunk, Backbone) else self.size
        )
        if x.shape[2:] == tuple(size):
            return x
        return functional.interpolate(x, size, mode="bilinear", antialias=True)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.grey:
            x = 0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]
        if self.mixed_precision and self.training:
            with torch.autocast(x.device.type, torch.bfloat16):
                x = self.trunk(x).float()
        else:
            x = self.trunk(x)
        if self.training or self.members == 1:
            return self._above_trunk(x)
        features, logits = self._above_trunk(x.repeat_interleave(self.members, 0))
        chances = logits.unflatten(0, (-1, self.members)).log_softmax(3)
        mean = features.unflatten(0, (-1, self.members)).mean(1)
        return mean, chances.logsumexp(1) - log(self.members)

    @torch.no_grad()
    def treat_as_unknown(self, absent: list[int]) -> None:
        """Answer for tasks that have no training rows as for an unknown task."""
        if self.heads > 1:
            present = [task for task in range(self.heads) if task not in absent]
            for weight in self.head.parameters():
                heads = weight.view(self.heads, -1)
                heads[absent] = heads[present].mean(0)
        if self.tasks:
            first = next(layer for layer in self.dense if isinstance(layer, nn.Linear))
            first.weight[:, -self.tasks :][:, absent] = 0

    def _above_trunk(self, x: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.dense:
            before, x = x, layer(x)
        # The members' last factors have random signs, which would scatter a class's features.
        features = x if self.members == 1 else before
        return features, self.head(x).unflatten(1, (self.heads, -1))
