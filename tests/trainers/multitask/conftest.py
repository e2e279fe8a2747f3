import numpy as np
import pytest
import torch

from sweepd_trainers.contract import TrainingData
from tests.trainers.neural_helpers import bars, start

TINY_CONVNET = "test_resnet.r160_in1k"


@pytest.fixture(scope="session")
def table():
    """Three classes in three shifted tasks."""
    random = np.random.default_rng(0)
    y, task = np.arange(72) % 3, np.arange(72) // 24
    x = random.normal(size=(72, 6)) + 3 * np.eye(6)[y] + 2 * np.eye(6)[3 + task]
    x = (x * [1, 2, 3, 4, 5, 6]).astype(np.float32)
    return TrainingData(x, y, task, target=x[::2] + 1)


@pytest.fixture(scope="session")
def images():
    return bars()


@pytest.fixture(scope="session")
def started():
    return start


@pytest.fixture(scope="session")
def trained(started):
    def train(name, data, context=None, **given):
        trainer = started(name, data, context, **given)
        for _ in range(trainer.params.steps()):
            trainer.step()
        return trainer

    return train


@pytest.fixture(scope="session")
def finetune():
    return {"network": "finetune", "backbone": TINY_CONVNET, "batch_size": 12, "hidden": 16}


@pytest.fixture(scope="session")
def weights_folder(tmp_path_factory):
    """Tiny networks with random weights, as an operator would store them."""
    import timm
    from safetensors.torch import save_file

    folder = tmp_path_factory.mktemp("weights")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        save_file(
            timm.create_model(TINY_CONVNET).state_dict(), folder / f"{TINY_CONVNET}.safetensors"
        )
        torch.save(timm.create_model("test_vit").state_dict(), folder / "test_vit.pth")
    return folder
