"""The cluster's nodes, with only those GPUs on which torch has run a kernel."""

import logging
import math
import time
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sweepd.records.cluster import Gpu, TrialResources

PROBE_SECONDS = 90
TYPE = "accelerator_type:"

log = logging.getLogger(__name__)


def on_node(node: dict[str, Any], function: Any, *arguments: Any) -> Any:
    """Run it in a process of its own that holds no slot and sees all of the node's GPUs."""
    here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0, scheduling_strategy=here)(function)
    return task.remote(*arguments)


def working_nodes() -> list[dict[str, Any]]:
    """Ray's own descriptions of those that take trials."""
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def node_name(node: dict[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"


def _probe(count: int) -> list[dict[str, Any]]:
    from sweepd_trainers.gpus import probe_gpus

    return [probe._asdict() for probe in probe_gpus(count)]


class GpuSurvey:
    """Ray cannot keep a trial from one GPU of a node, so a node's are used only if all work."""

    def __init__(self, check: bool) -> None:
        self._check = check
        self._probing: dict[str, tuple[Any, float]] = {}
        self._found: dict[str, list[Gpu]] = {}
        self.avoided: list[str] = []
        """The ids of the nodes whose GPUs must not be used."""

    @property
    def probing(self) -> bool:
        return bool(self._probing)

    def look(self) -> tuple[list[TrialResources], list[Gpu]]:
        """Never waits: a new node's GPUs count from when they have been probed."""
        nodes, every, self.avoided, alive = [], [], [], working_nodes()
        for node in alive:
            has = node["Resources"]
            gpus = self._gpus(node) if has.get("GPU") else []
            usable = 0 if any(gpu.problem for gpu in gpus) else len(gpus)
            if has.get("GPU") and not usable:
                self.avoided.append(node["NodeID"])
            memory = math.floor(has.get("memory", 0) / 2**27) / 8
            nodes.append(TrialResources(has["CPU"], usable, memory, gpus[0].type if usable else ""))
            every += gpus
        for gone in self._probing.keys() - {node["NodeID"] for node in alive}:
            del self._probing[gone]
        return nodes, every

    def _gpus(self, node: dict[str, Any]) -> list[Gpu]:
        key, has = node["NodeID"], node["Resources"]
        if key in self._found:
            return self._found[key]
        count, probes = int(has["GPU"]), list[dict[str, Any]]()
        if self._check:
            if key not in self._probing:
                self._probing[key] = on_node(node, _probe, count), time.monotonic()
            task, since = self._probing[key]
            if not ray.wait([task], timeout=0)[0] and time.monotonic() - since < PROBE_SECONDS:
                return []
            del self._probing[key]
            try:
                probes = ray.get(task, timeout=1)
            except Exception as error:
                ray.cancel(task, force=True)
                cause = str(error).strip().rpartition("\n")[2][:200]
                probes = [{"problem": f"it could not be probed: {cause}"}] * count
        kind = next((name.removeprefix(TYPE) for name in has if name.startswith(TYPE)), "")
        gpus = [
            Gpu(node=node_name(node), index=index, type=kind, **probe)
            for index, probe in enumerate(probes or [{}] * count)
        ]
        if broken := [gpu for gpu in gpus if gpu.problem]:
            log.warning("%s", broken[0].explained())
            hide = f"GPU {broken[0].index} of its node fails; hide that by CUDA_VISIBLE_DEVICES"
            gpus = [gpu.model_copy(update={"problem": gpu.problem or hide}) for gpu in gpus]
        self._found[key] = gpus
        return gpus
