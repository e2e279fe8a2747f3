"""What each trial holds: by the spec, the needs of its trainer, and what the cluster has."""

import math
from collections.abc import Sequence

from sweepd.errors import Unavailable
from sweepd.records import Cluster, TrialResources
from sweepd.spec import Resources
from sweepd_spaces import DataProfile, Declaration, Params, catalog
from sweepd_spaces.strict import FieldError, unknown

GPU_WORKER_BYTES = 2**30
"""What a process takes of a card before its first tensor, with room for the allocator's slack."""
SMALL_ROWS, SMALL_PIXELS = 5000, 10**6
"""Less work than this is done on the cores by the time that a GPU's workers have started."""


def trial_resources(
    asked: Resources,
    declaration: Declaration,
    settings: Sequence[Params],
    profile: DataProfile | None,
    cluster: Cluster,
) -> tuple[TrialResources, str | None]:
    """For the largest of `settings`; and why it holds no GPU, if it could have used one."""
    needed = max((params.memory(profile) for params in settings), default=0)
    # Small needs are not reserved, so that most trials can share the same workers. A large one
    # gets another GiB for the worker itself and its cache.
    memory = asked.memory_gb or (math.ceil(needed / 2**30) + 1 if needed > 2**30 else 0)
    resources = TrialResources(round(asked.cpu, 4), 0, memory, asked.gpu_type or "")
    gpu, note = asked.gpu, None
    if asked.gpu_type and not (gpu or (gpu is None and declaration.gpu_share)):
        cause = "gpu is 0" if gpu == 0 else f"{declaration.name} uses no GPU unless given a `gpu`"
        raise FieldError("resources.gpu_type", asked.gpu_type, f"{cause}; leave it out")
    if gpu is None:
        on_card = max((params.device_memory(profile) for params in settings), default=0)
        gpu, note = _gpu_share(resources, declaration, on_card, profile, cluster)
    resources = resources._replace(gpu=math.floor(gpu * 1e4 + 1e-6) / 1e4)
    if not (cluster.slots(resources) or cluster.autoscaling):
        raise _refusal(resources, asked, cluster)
    return resources, note


def _gpu_share(
    base: TrialResources,
    declaration: Declaration,
    needed: int,
    profile: DataProfile | None,
    cluster: Cluster,
) -> tuple[float, str | None]:
    if not (share := declaration.gpu_share):
        return 0, None
    cards = [g.memory_gb for g in cluster.gpus if g.memory_gb and g.suits(base.gpu_type)]
    fitting = math.floor(min(cards) * 2**30 / (needed + GPU_WORKER_BYTES)) if cards else math.inf
    share = max(share, 1 / max(fitting, 1))
    if base.gpu_type:
        return share, None
    if not cluster.slots(base._replace(gpu=share)):
        unusable = next((gpu for gpu in cluster.gpus if gpu.problem), None)
        return 0, f"Trials run on CPUs. {unusable.explained()}." if unusable else None
    if needed and not fitting:
        need = f"{needed / 2**30:.1f} GiB"
        return 0, f"Trials run on CPUs: they need {need}, which the smallest GPU does not have."
    if declaration in catalog.BUILT_IN and profile and _is_small(profile):
        return 0, "Trials run on CPUs, where so little work is done sooner than on a GPU."
    return share, None


def _is_small(profile: DataProfile) -> bool:
    rows = profile.rows + profile.target_rows
    if profile.kind == "images":
        return rows * profile.shape[0] * profile.shape[1] < SMALL_PIXELS
    return rows < SMALL_ROWS


def _refusal(resources: TrialResources, asked: Resources, cluster: Cluster) -> Exception:
    if not cluster.nodes:
        return Unavailable("no node of the cluster takes trials; start one with `sweepd node join`")
    types = dict.fromkeys(node.gpu_type for node in cluster.nodes if node.gpu_type)
    if resources.gpu_type and resources.gpu_type not in types:
        message = unknown("GPU type", resources.gpu_type, types)
        return FieldError("resources.gpu_type", resources.gpu_type, message)
    largest = TrialResources.of(map(max, zip(*(n.amounts for n in cluster.nodes), strict=True)))
    both = zip(TrialResources._fields, resources.amounts, largest.amounts, strict=False)
    name = next((name for name, wanted, most in both if wanted > most), "cpu")
    has = f"{largest}{'' if largest.gpu else ' and no GPU'}"
    fix = "ask for less"
    if name == "memory_gb" and not asked.memory_gb:
        fix = "use fewer rows or a smaller model"
    elif name == "gpu" and (unusable := [gpu for gpu in cluster.gpus if gpu.problem]):
        fix += f". {unusable[0].explained()}"
    message = f"each trial needs {resources}, but no node has more than {has}; {fix}"
    return FieldError(f"resources.{name}", getattr(resources, name), message)
