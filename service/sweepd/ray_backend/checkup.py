"""`sweepd doctor`'s trials, on every node at once."""

import time
from typing import Any

import ray

from sweepd.ray_backend.gpus import node_name, on_node, working_nodes
from sweepd.views import NodeCheckup

SECONDS = 240


def check_nodes() -> list[NodeCheckup]:
    nodes, deadline = working_nodes(), time.monotonic() + SECONDS
    tasks = [on_node(node, _check, int(node["Resources"].get("GPU", 0))) for node in nodes]
    checkups = []
    for node, task in zip(nodes, tasks, strict=True):
        try:
            found = ray.get(task, timeout=max(1, deadline - time.monotonic()))
        except Exception as error:
            ray.cancel(task, force=True)
            cause = str(error).strip().rpartition("\n")[2][:300]
            found = {"problems": [f"the trials could not run: {cause}"]}
        checkups.append(NodeCheckup(node=node_name(node), cpus=node["Resources"]["CPU"], **found))
    return checkups


def _check(gpu_count: int) -> dict[str, Any]:
    import psutil

    import sweepd
    from sweepd_trainers import checkup
    from sweepd_trainers.gpus import probe_gpus

    gpus, memory = probe_gpus(gpu_count), psutil.virtual_memory()
    meanwhile = "Until then, its trials run on the CPU"
    if not all(gpu.problem for gpu in gpus):
        meanwhile = "Or hide it by CUDA_VISIBLE_DEVICES; until then, no GPU of this node is used"
    problems = [
        f"GPU {i} is not used: {gpu.problem}. {meanwhile}."
        for i, gpu in enumerate(gpus)
        if gpu.problem
    ]
    return {
        "versions": {"sweepd": sweepd.__version__, "ray": ray.__version__, **checkup.versions()},
        "memory_gb": round(memory.total / 2**30, 1),
        "free_memory_gb": round(memory.available / 2**30, 1),
        "gpus": [f"{gpu.name} ({gpu.memory_gb:g} GiB)" for gpu in gpus if gpu.name],
        "trials": list(checkup.check(0 if problems else gpu_count)),
        "problems": problems,
    }
