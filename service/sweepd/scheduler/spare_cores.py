"""More threads for trials on photographs, where too few run at once to use the cores.

It is decided as they start and never stored, so an experiment can go on in a smaller cluster.
"""

from sweepd.records import Cluster, ExperimentRecord, TrialResources
from sweepd_spaces.backbones import photographs

MOST_THREADS = 8
"""A backbone's small batches gain little from more."""


def with_spare_cores(
    resources: TrialResources, record: ExperimentRecord, width: int, cluster: Cluster
) -> TrialResources:
    """The most cores that leave room for `width` trials, within the submitter's share."""
    resolved = record.resolved
    pretrained = photographs(resolved.profile) and any(
        candidate.defaults.get("backbone") for candidate in resolved.candidates
    )
    if not pretrained or resources.gpu or "cpu" in record.spec.resources.model_fields_set:
        return resources
    wider = (resources._replace(cpu=cores) for cores in range(MOST_THREADS, 1, -1))
    share = record.max_share or 1
    return next((each for each in wider if cluster.slots(each) * share >= width), resources)
