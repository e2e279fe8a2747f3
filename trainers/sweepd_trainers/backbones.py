"""Pretrained networks: from timm's hub, torchvision (AlexNet) or the operator's folder."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from tqdm import tqdm

from sweepd_spaces.backbones import BACKBONE_PATTERN
from sweepd_spaces.strict import unknown

ALEXNET_FILE = "alexnet-owt-7be5be79.pth"
CENTRE = 224 / 256
"""The share of each side that a network sees outside training."""
_UPDATE = tqdm.update


class Backbone(nn.Module):
    """Maps (rows, 3, size, size) images in [0, 1] to (rows, width) features."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: nn.Module, width: int, size: int, config: dict[str, Any]) -> None:
        super().__init__()
        self.network, self.width, self.size = network, width, size
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(config[name]).view(1, -1, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return self.network((images - self.mean) / self.std)


def centre(images: Tensor, size: int) -> Tensor:
    """The middle of uint8 (rows, height, width, 3) images, as a backbone's input."""
    top, left = (round(side * (1 - CENTRE) / 2) for side in images.shape[1:3])
    middle = images[:, top : images.shape[1] - top, left : images.shape[2] - left]
    x = middle.permute(0, 3, 1, 2) / 255
    if x.shape[2:] == (size, size):
        return x
    return functional.interpolate(x, (size, size), mode="bilinear", antialias=True)


def weights_file(name: str, folder: Path | None) -> Path | None:
    """Where the operator's folder keeps this network; None if the hub is in use."""
    if not re.fullmatch(BACKBONE_PATTERN, name):
        raise ValueError(f"{name[:100]!r} is not a backbone; give a timm model name or 'alexnet'")
    if folder is None:
        return None
    names = [f"{name}.safetensors", f"{name}/model.safetensors", f"{name}.pth"]
    if name == "alexnet":
        names = [ALEXNET_FILE]
    for file in names:
        if (folder / file).is_file():
            return folder / file
    raise FileNotFoundError(f"the weights folder has no {name!r}; add {' or '.join(names)} to it")


def load_backbone(name: str, folder: Path | None = None, *, pretrained: bool = True) -> Backbone:
    """Without `pretrained`, the bare architecture: nothing is read or downloaded."""
    file = weights_file(name, folder if pretrained else None)
    return _alexnet(file, pretrained) if name == "alexnet" else _timm(name, file, pretrained)


@contextmanager
def reporting_downloads(progress: Callable[[str, int, int], None]) -> Iterator[None]:
    """timm and torchvision take no callback, but every download of theirs updates a tqdm bar."""
    received = Counter[int]()

    def reporting(bar: Any, n: int = 1) -> Any:
        received[id(bar)] += n  # a bar that is not drawn does not count
        if bar.total:  # the hub may keep two bars for a file
            progress("weights", min(max(received.values()), bar.total), bar.total)
        return _UPDATE(bar, n)

    tqdm.update = reporting
    try:
        yield
    finally:
        tqdm.update = _UPDATE


class NoRandomWeights(TorchFunctionMode):
    """Skips drawing random weights, which takes longer than reading those that replace them."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in ("uniform_", "kaiming_uniform_", "erfinv_"):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})


def _alexnet(file: Path | None, pretrained: bool) -> Backbone:
    from torchvision.models import AlexNet_Weights, alexnet

    network, weights = alexnet(), AlexNet_Weights.IMAGENET1K_V1
    if pretrained:
        folder = file.parent if file else None
        network.load_state_dict(
            weights.get_state_dict(model_dir=folder, check_hash=True, weights_only=True)
        )
    width = network.classifier.pop(-1).in_features
    return Backbone(network, width, 224, vars(weights.transforms()))


def _timm(name: str, file: Path | None, pretrained: bool) -> Backbone:
    import timm

    if not timm.is_model(name) or ("." in name and name not in timm.list_pretrained()):
        raise ValueError(unknown("backbone", name, ["alexnet", *timm.list_pretrained()]))
    config = timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    size, options = config.input_size[-1], dict[str, Any]()
    if size > 512:  # DINOv2 is published at 518 pixels, which costs six times as much
        size = 224
        options = {"img_size": size} if config.fixed_input_size else {}
    if file:
        options["pretrained_cfg_overlay"] = {"file": str(file), "custom_load": False}
    network: Any = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    width = getattr(network, "head_hidden_size", None) or network.num_features
    return Backbone(network, width, size, vars(config))
