import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import device_memory
from sweepd_spaces import multitask
from sweepd_trainers import Context
from sweepd_trainers.features import feature_notes, frozen_features
from sweepd_trainers.neural import replay

pytestmark = pytest.mark.gpu
NAMES = [declaration.name for declaration in multitask.TRAINERS]


@pytest.mark.parametrize("network", ["lenet", "convnet"])
@pytest.mark.parametrize("name", NAMES)
def test_a_model_learned_on_a_gpu_predicts_alike_on_a_cpu(trained, images, name, network):
    given = {"network": network, "epochs": 30, "jitter": 0.3}
    trainer = trained(name, images, Context(device="cuda"), **given)
    scores = trainer.predict(images.x, images.task)
    assert (scores.argmax(1) == images.y).mean() > 0.9
    on_cpu = type(trainer)(trainer.params, trainer.shape, Context())
    on_cpu.load_weights(trainer.weights())
    np.testing.assert_allclose(on_cpu.predict(images.x, images.task), scores, atol=0.05)


@pytest.mark.parametrize("name", NAMES)
def test_waits_for_the_gpu_do_not_grow_with_the_number_of_batches(started, images, name):
    def waits(batch_size):
        trainer = started(name, images, Context(device="cuda"), batch_size=batch_size)
        trainer.step()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                trainer.step()
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(warning.message) for warning in caught)

    assert waits(4) == waits(24)


@pytest.mark.parametrize("network", ["mlp", "lenet", "convnet"])
@pytest.mark.parametrize("name", NAMES)
def test_cuda_graphs_train_as_plain_steps_do(started, images, name, network, monkeypatch):
    def losses(least):
        monkeypatch.setattr(replay, "WORTH_RECORDING", least)
        given = {"network": network, "batch_size": 4, "lr": 1e-3, "epochs": 3}
        trainer = started(name, images, Context(device="cuda"), **given)
        each = [trainer.step()["loss"] for _ in range(3)]
        assert "failed" not in str(trainer.notes())
        return each

    assert losses(3) == pytest.approx(losses(1000), rel=0.03)


@pytest.mark.parametrize("name", NAMES)
def test_a_table_ensemble_learns_in_cuda_graphs(trained, table, name):
    data = replace(table, class_weights=np.ones(3), target=table.x)
    given = {"members": 4, "bins": 4, "task_input": True, "batch_size": 4, "epochs": 8}
    trainer = trained(name, data, Context(device="cuda"), **given)
    assert (trainer.predict(data.x, data.task).argmax(1) == data.y).mean() > 0.9
    assert "graphs" not in trainer.notes()


def test_a_step_that_cannot_be_recorded_runs_plainly_and_harms_no_later_trial(started, table):
    def losses(trainer):
        return [trainer.step()["loss"] for _ in range(3)]

    broken, sound = (started("pooled", table, Context(device="cuda"), batch_size=4) for _ in "ab")
    loss = broken.loss
    broken.loss = lambda x, y, task: loss(x, y, task) + 0 * y[0].item()
    assert losses(broken) == pytest.approx(losses(sound), rel=0.01)
    assert "CUDA graphs failed" in broken.notes()["graphs"]
    assert "graphs" not in sound.notes()


@pytest.mark.parametrize(("precision", "error"), [("float32", 0.02), ("bfloat16", 0.1)])
def test_frozen_features_agree_with_the_cpus(images, weights_folder, precision, error):
    on_cpu, on_gpu = (
        frozen_features(
            images.x, "test_vit", Context(device=d, weights_folder=weights_folder), None, p
        )
        for d, p in (("cpu", "float32"), ("cuda", precision))
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=error)
    assert "failed" not in str(feature_notes("test_vit", "cuda"))


@pytest.mark.parametrize("case", [device_memory.CASES[i] for i in (0, 8, 13, 20)], ids=str)
def test_the_device_memory_estimate_covers_the_allocators_peak(case):
    peak, estimate = device_memory.measure(*case, gpu=True)
    assert peak < estimate
