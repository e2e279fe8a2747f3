"""What a device can do, and how torch is set up for it."""

from functools import cache

import torch


def native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cpu._is_avx512_bf16_supported()


@cache
def use_built_kernels() -> None:
    """From 2.14, torch compiles some GPU kernels on first use, which takes a C compiler."""
    if native := getattr(torch.backends, "python_native", None):
        native.disable_dispatch_keys("CUDA")


def cause(error: Exception) -> str:
    """An error's first line, for a note."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
