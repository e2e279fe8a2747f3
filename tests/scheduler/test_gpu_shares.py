"""What share of which GPU a trial gets."""

import sys
from unittest.mock import Mock

import pytest

from sweepd.experiments.resources import trial_resources
from sweepd.records.cluster import Cluster, Gpu, TrialResources
from sweepd.spec import Resources
from sweepd.worker.messages import Report
from sweepd.worker.usage import Usage
from sweepd_spaces import DataProfile, Params, catalog
from sweepd_spaces.strict import FieldError
from tests.support.simulation import Simulation

LARGE = DataProfile(kind="features", shape=(100,), classes=2, rows=10_000, target_rows=10_000)


def cluster(**cards):
    return Cluster(
        nodes=[TrialResources(16, 1, 64, kind) for kind in cards],
        gpus=[Gpu(node=kind, index=0, type=kind, memory_gb=gb) for kind, gb in cards.items()],
    )


def share(gb, on, profile=LARGE, **asked):
    class Needy(Params):
        def device_memory(self, data):
            return int(gb * 2**30)

    return trial_resources(Resources(**asked), catalog.find("arrls"), [Needy()], profile, on)


@pytest.mark.parametrize(
    ("gb", "card", "slots"), [(0.1, 16, 4), (7, 24, 3), (8, 16, 1), (15, 80, 4)]
)
def test_the_share_follows_the_cards_memory(gb, card, slots):
    assert cluster(A=card).slots(share(gb, cluster(A=card))[0]) == slots


def test_what_is_small_or_fits_no_card_runs_on_the_cores_and_says_why():
    small = LARGE.model_copy(update={"rows": 500, "target_rows": 500})
    for (resources, note), says in (
        (share(0.1, cluster(A=16), small), "so little work"),
        (share(20, cluster(A=16)), "need 20.0 GiB"),
    ):
        assert cluster(A=16).slots(resources) == 16 and says in note


def test_a_spec_can_ask_for_a_type():
    mixed = cluster(T4=16, H100=80)
    assert mixed.slots(share(15, mixed)[0]) == 2
    assert share(15, mixed, gpu_type="H100")[0] == TrialResources(1, 0.25, 0, "H100")
    assert mixed.slots(TrialResources(1, 0.25, 0, "H100")) == 4
    with pytest.raises(FieldError, match="use one of T4, H100"):
        share(1, mixed, gpu_type="tpu")


@pytest.mark.parametrize(("needs", "state"), [(0.5, "completed"), (2, "failed")])
def test_a_trial_that_runs_out_of_gpu_memory_is_tried_with_a_larger_share(tmp_path, needs, state):
    shares = []

    def script(job):
        shares.extend(running.resources.gpu for running in sim.executor.running)
        metrics = {"value": 1, "step": 1}
        full = Report(ending="failed", reason="out of memory", out_of_gpu_memory=True)
        yield 1, full if shares[-1] < needs else Report(metrics, metrics, "completed")

    sim = Simulation(tmp_path, script=script, nodes=[TrialResources(4, 1, 16)])
    key = sim.submit(trainer="probe", resources={"gpu": 0.125}, budget={"trials": 1})
    assert sim.wait(key).counts == {state: 1}
    assert shares == [0.125, 0.25, 0.5, 1][: 3 if state == "completed" else 4]


def test_a_workers_first_trial_seeds_cuda_before_it_has_started(local, monkeypatch):
    import torch

    seeds = []
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    local.run(trainer="probe", search={"seed": 7}, budget={"trials": 1})
    assert seeds == [7]


def test_a_trials_use_of_its_gpu_is_measured_from_its_own_start(monkeypatch):
    cuda = Mock(get_device_name=lambda: "A100", max_memory_allocated=lambda: 3 * 2**30)
    cuda.utilization.side_effect = [80, ModuleNotFoundError("pynvml")]
    monkeypatch.setitem(sys.modules, "torch", Mock(cuda=cuda))
    usage, figures = Usage(), {"gpu": "A100", "peak_gpu_memory_mb": 3072}
    cuda.reset_peak_memory_stats.assert_called_once()
    assert usage.so_far(last=False).items() > (figures | {"gpu_percent": 80}).items()
    assert usage.so_far(last=True).items() > figures.items()
