"""A script's files in Ray's object store, and its packages in a runtime environment."""

import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import ray
from ray.exceptions import RuntimeEnvSetupError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


@dataclass(frozen=True)
class StoredCode:
    reference: Any
    packages: tuple[str, ...]

    def fetch(self) -> bytes:
        return ray.get(self.reference)

    def python(self) -> str:
        if not self.packages:
            return sys.executable
        try:
            return ray.get(_environment(self.packages).python.remote())
        except RuntimeEnvSetupError as error:
            _environment.cache_clear()
            errors = [line.strip() for line in str(error).splitlines() if "ERROR" in line]
            cause = errors[-1] if errors else str(error)[-500:]
            raise RuntimeError(f"its packages could not be installed: {cause}") from None


class SweepdEnvironment:
    """Ray builds a node's environment for this actor, and keeps it while the actor lives. So one
    worker can run scripts with any packages."""

    def python(self) -> str:
        return sys.executable


@lru_cache(1)
def _environment(packages: tuple[str, ...]) -> Any:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = ray.remote(num_cpus=0, scheduling_strategy=here, runtime_env={"pip": list(packages)})
    return options(SweepdEnvironment).remote()
