"""Which GPUs torch can really use on this machine, and what a job uses of one."""

import sys
from contextlib import suppress
from typing import Any, NamedTuple


class GpuProbe(NamedTuple):
    name: str = ""
    memory_gb: float = 0
    problem: str | None = None
    """Why torch cannot use it, with the fix."""


def probe_gpus(count: int) -> list[GpuProbe]:
    """Run a kernel on each of the first `count` GPUs. Call it in a process that then ends."""
    import torch

    problem = None
    if sys.platform == "darwin":
        problem = "sweepd runs trials on NVIDIA and AMD GPUs only, and not on Apple's"
    elif not (torch.version.cuda or torch.version.hip):
        problem = f"torch {torch.__version__} is a CPU build; install a CUDA build to use it"
    return [GpuProbe(problem=problem) if problem else _probe(torch, i) for i in range(count)]


def _probe(torch: Any, index: int) -> GpuProbe:
    found = GpuProbe()
    try:
        card = torch.cuda.get_device_properties(index)
        found = GpuProbe(card.name, round(card.total_memory / 2**30, 2))
        ones = torch.ones(8, 8, device=f"cuda:{index}")
        if (ones @ ones).relu().sum().item() != 512:
            return found._replace(problem="it gave a wrong answer; check the card and its driver")
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0][:200]
        fix = "install a driver and a build of torch that suit the card"
        return found._replace(problem=f"torch {torch.__version__} says: {cause}; {fix}")
    return found


def reset_gpu_peak() -> None:
    if torch := _torch_on_gpu():
        torch.cuda.reset_peak_memory_stats()


def gpu_use() -> dict[str, Any]:
    """Since `reset_gpu_peak`. Empty in a process that has not used a GPU through torch."""
    if not (torch := _torch_on_gpu()):
        return {}
    use = {
        "gpu": torch.cuda.get_device_name(),
        "peak_gpu_memory_mb": round(torch.cuda.max_memory_allocated() / 2**20),
    }
    with suppress(Exception):  # it needs NVIDIA's management library
        use["gpu_percent"] = torch.cuda.utilization()
    return use


def _torch_on_gpu() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else None
