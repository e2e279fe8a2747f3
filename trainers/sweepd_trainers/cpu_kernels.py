"""Quicker kernels for a frozen backbone on an x86 processor."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def has_onednn() -> bool:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return x86 and torch.backends.mkldnn.is_available()


class OneDNN(TorchFunctionMode):
    """Sends dense layers, and attention in bfloat16, to oneDNN. The weights must not change.

    Left alone, torch gives float32 products and all attention to MKL, which is slow on AMD
    processors, and lays out each bfloat16 weight anew for every batch.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self._packed: dict[Tensor, Tensor] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is functional.linear and not kwargs and isinstance(args[1], torch.nn.Parameter):
            return self._linear(*args)
        if func is functional.scaled_dot_product_attention and self._half and len(args) == 3:
            options = kwargs.values()  # such as a mask
            if not any(isinstance(option, Tensor) or option for option in options):
                return _attention(*args)
        return func(*args, **kwargs)

    @property
    def _half(self) -> bool:
        return self.dtype == torch.bfloat16

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if self._half:
            if weight not in self._packed:
                rows = x.numel() // x.shape[-1]
                packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(self.dtype), rows)
                self._packed[weight] = packed
            weight = self._packed[weight]
        return torch.ops.mkldnn._linear_pointwise(x.to(self.dtype), weight, bias, "none", [], "")


def _attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """An image at a time, whose scores stay in the processor's cache."""
    # Softmax ignores what all keys share, and bfloat16 scores have no digits to spare for it.
    keys = keys - keys.mean(-2, keepdim=True)
    each = zip(queries * queries.shape[-1] ** -0.5, keys, values, strict=True)
    return torch.stack([(q @ k.contiguous().mT).softmax(-1) @ v.contiguous() for q, k, v in each])
