import numpy as np
import pytest
import torch

from sweepd_spaces import DataProfile, catalog
from sweepd_trainers.contract import Context, Shape, TrainingData, build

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
    """A bright bar in one of three places, on coloured noise."""
    y = np.arange(24) % 3
    x = np.random.default_rng(0).integers(0, 100, (24, 12, 10, 3), dtype=np.uint8)
    for image, label in zip(x, y, strict=True):
        image[4 * label : 4 * label + 3] += 150
    return TrainingData(x, y, np.arange(24) // 8, target=x[::2])


@pytest.fixture(scope="session")
def started():
    def start(name, data, context=None, **given):
        shape = Shape(data.x.shape[1:], int(data.y.max()) + 1, int(data.task.max()) + 1)
        profile = DataProfile(
            kind="images" if data.x.ndim > 2 else "features",
            shape=shape.row,
            classes=shape.classes,
            tasks=shape.tasks,
            rows=len(data.y),
        )
        declaration = catalog.find(name)
        params = declaration.params.resolve(given, profile)
        trainer = build(declaration, params, shape, context or Context())
        trainer.start(data)
        return trainer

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
