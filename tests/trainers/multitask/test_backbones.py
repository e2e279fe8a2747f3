import io
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from sweepd_spaces import catalog
from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_trainers import Context, features
from sweepd_trainers.backbones import ALEXNET_FILE, centre, load_backbone
from sweepd_trainers.cpu_kernels import OneDNN
from sweepd_trainers.devices import native_bfloat16
from sweepd_trainers.features import frozen_features
from sweepd_trainers.model import Model
from sweepd_trainers.problem import LearningProblem, Part, RowSet
from sweepd_trainers.trial import TrialRun


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    def refuse(*arguments):
        pytest.fail("tried to download")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def context(weights_folder, tmp_path):
    return Context(disk_cache=tmp_path, weights_folder=weights_folder)


@pytest.fixture
def computed(monkeypatch):
    """The rows that go through the network, four to a write."""
    rows, extract = [], features._Extractor.extract

    def counting(extractor, images, wanted):
        rows.extend(wanted)
        return extract(extractor, images, wanted)

    monkeypatch.setattr(features._Extractor, "extract", counting)
    return rows


@pytest.mark.parametrize(
    "name", ["hf-hub:someone/model", "local-dir:x", "../model", "/model", "a/b", "resnet18\n", ""]
)
def test_a_backbone_is_only_ever_a_name(name, tmp_path):
    with pytest.raises(ValidationError):
        NetworkParams(backbone=name)
    with pytest.raises(ValueError, match="not a backbone"):
        load_backbone(name, tmp_path)


def test_an_unknown_backbone_suggests_the_nearest():
    with pytest.raises(ValueError, match=r"did you mean 'resnet18\.tv_in1k'"):
        load_backbone("resnet18.tv_in1", pretrained=False)


@pytest.mark.parametrize("name", ["resnet18.tv_in1k", "alexnet"])
def test_a_weights_folder_never_falls_back_to_a_download(name, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"add {name}"):
        load_backbone(name, tmp_path)


def test_alexnet_loads_through_torchvision_from_a_local_file(tmp_path):
    from torchvision.models import alexnet

    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in alexnet().state_dict().items()}
    state = {name: torch.tensor(1e-3).expand(shape) for name, shape in shapes.items()}
    torch.save(state, tmp_path / ALEXNET_FILE)
    backbone = load_backbone("alexnet", tmp_path).eval()
    assert all((weight == 1e-3).all() for weight in backbone.parameters())
    assert backbone(torch.rand(1, 3, 224, 224)).shape == (1, backbone.width) == (1, 4096)


def test_a_backbone_sees_the_middle_224_of_256_pixels():
    image = torch.randint(256, (1, 256, 256, 3), dtype=torch.uint8)
    assert torch.equal(centre(image, 224), image[:, 16:240, 16:240].permute(0, 3, 1, 2) / 255)


def test_each_image_is_computed_once_across_calls_and_data_sets(images, context, computed):
    first = frozen_features(images.x[:10], "test_vit", context, key="first")
    order = [11, 3, 11, 10, 0]
    second = frozen_features(images.x[order], "test_vit", context, key="second")
    assert len(computed) == 12
    direct = frozen_features(images.x[:12], "test_vit", context)
    assert direct.dtype == first.dtype == np.float32
    np.testing.assert_allclose(first, direct[:10], atol=1e-5)
    np.testing.assert_allclose(second, direct[order], atol=1e-5)


def test_images_sent_for_prediction_are_not_stored(images, context):
    assert frozen_features(images.x[:2], "test_vit", context).shape == (2, 64)
    assert not list(context.disk_cache.iterdir())


def test_an_interrupted_run_keeps_its_finished_chunks(images, context, computed, monkeypatch):
    def interrupt(extractor, images, rows, extract=features._Extractor.extract):
        if rows[0] == 8:
            raise KeyboardInterrupt
        return extract(extractor, images, rows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(features._Extractor, "extract", interrupt)
        frozen_features(images.x[:12], "test_vit", context, key="set")
    frozen_features(images.x[:12], "test_vit", context, key="set")
    assert computed == list(range(12))


def test_a_cache_that_cannot_be_used_is_skipped(images, context, computed):
    stored = frozen_features(images.x[:8], "test_vit", context, key="set")
    next(context.disk_cache.rglob("features.db")).write_bytes(b"damaged" * 100)
    np.testing.assert_allclose(
        frozen_features(images.x[:8], "test_vit", context, "set"), stored, atol=1e-5
    )
    assert len(computed) == 16


def test_workers_that_start_together_do_not_repeat_work(images, context, computed):
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(frozen_features, images.x, "test_vit", context, "set") for _ in "abc"]
    assert sorted(computed) == list(range(24))
    np.testing.assert_array_equal(calls[0].result(), calls[2].result())


def test_progress_counts_images_up_to_the_end_and_is_silent_once_they_are_stored(images, context):
    told = []
    context = replace(context, progress=lambda *news: told.append(news))
    for _ in range(2):
        frozen_features(images.x[:10], "test_vit", context, "set")
    assert told == [("features", done, 10) for done in (0, 4, 8, 10)]


@pytest.fixture
def bfloat16(monkeypatch):
    """Hardware that has it, on which nothing has failed yet."""
    monkeypatch.setattr(features, "native_bfloat16", lambda device: True)
    monkeypatch.setattr(features, "_failures", {})


@pytest.mark.parametrize("name", ["test_vit", "test_resnet.r160_in1k"])
def test_the_fast_kernels_give_timms_features(images, context, bfloat16, name):
    network = load_backbone(name, context.weights_folder).eval()
    expected = network(centre(torch.tensor(images.x[:6]), network.size)).detach().numpy()
    half, full = (
        frozen_features(images.x[:6], name, context, "set", p) for p in ("bfloat16", "float32")
    )
    np.testing.assert_allclose(full, expected, atol=1e-4)
    assert np.linalg.norm(half - expected) < 0.03 * np.linalg.norm(expected)


def test_bfloat16_attention_stays_accurate_when_all_keys_share_a_large_part():
    queries, keys, values = torch.randn(3, 2, 2, 20, 16, generator=torch.Generator().manual_seed(0))
    inputs = [part.bfloat16() for part in (queries, keys + 50, values)]
    expected = torch.nn.functional.scaled_dot_product_attention(*(part.float() for part in inputs))
    with OneDNN(torch.bfloat16):
        found = torch.nn.functional.scaled_dot_product_attention(*inputs)
    assert (found - expected).norm() < 0.02 * expected.norm()


def test_failed_fast_kernels_fall_back_to_float32_and_say_so(
    images, context, bfloat16, monkeypatch
):
    def refuse(*arguments):
        raise RuntimeError("no kernel for BFloat16")

    expected = frozen_features(images.x[:4], "test_vit", context)
    monkeypatch.setattr(torch, "autocast", refuse)
    found = frozen_features(images.x[:4], "test_vit", context, "set", "bfloat16")
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert features.precision_used("test_vit", "cpu") == "float32"
    assert "no kernel for BFloat16" in features.feature_notes("test_vit", "cpu")["features"]


@pytest.mark.skipif(not native_bfloat16(torch.device("cpu")), reason="needs bfloat16 hardware")
@pytest.mark.parametrize("trained_with_it", [False, True])
def test_a_model_predicts_in_the_precision_of_its_training(
    images, context, trained_with_it, monkeypatch
):
    rows, declaration = RowSet(np.arange(24), images.task, images.y), catalog.find("pooled")
    problem = LearningProblem(
        "a", "a", images.x, (0, 1, 2), (Part(("a", "b", "c"), rows, rows, rows),)
    )
    params = declaration.params(network="frozen", backbone="test_vit", epochs=1)
    with monkeypatch.context() as patch:
        patch.setattr(features, "native_bfloat16", lambda device: trained_with_it)
        trial = TrialRun(declaration, params, problem, context=context)
        trial.run()
    assert ("features" in trial.notes()) == trained_with_it
    model = Model.load(io.BytesIO(trial.model().to_bytes()), context)
    expected = trial.fits[0].scores(trial.trainers[0], rows)
    np.testing.assert_allclose(model.scores(images.x), expected, atol=1e-4)


def test_replacing_the_weights_file_gives_new_features(images, weights_folder, tmp_path):
    state, context = (
        torch.load(weights_folder / "test_vit.pth"),
        Context(0, "cpu", disk_cache=tmp_path, weights_folder=tmp_path),
    )
    torch.save(state, tmp_path / "test_vit.pth")
    before = frozen_features(images.x[:2], "test_vit", context, key="set")
    torch.save({name: 2 * tensor for name, tensor in state.items()}, tmp_path / "test_vit.pth")
    assert not np.allclose(frozen_features(images.x[:2], "test_vit", context, key="set"), before)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("epi-conmtl", {"recipe": "paper"}),
        ("epi-conmtl", {"recipe": "paper", "backbone": "test_vit"}),
        ("rtn", {}),
    ],
)
def test_a_fine_tuned_model_carries_its_backbone(started, images, context, finetune, name, given):
    trainer = started(name, images, context, **finetune | given)
    before = trainer.weights()
    trainer.step()
    after = trainer.weights()
    moved = [key for key in before if not np.array_equal(before[key], after[key])]
    assert any(key.startswith("trunk.") and key.endswith("weight") for key in moved)

    loaded = type(trainer)(trainer.params, trainer.shape, Context())
    loaded.load_weights(after)
    np.testing.assert_array_equal(loaded.predict(images.x[:4]), trainer.predict(images.x[:4]))


def test_each_fine_tuning_option_changes_the_result(started, images, context, finetune):
    options = [{}, {"crop": 0.9}, {"backbone_lr": 0.5}]
    options += [{"head_steps": 0}, {"keep_statistics": False}]
    losses = {started("pooled", images, context, **finetune | o).step()["loss"] for o in options}
    assert len(losses) == len(options)


@pytest.mark.parametrize("name", ["pooled", "mtl-uniform"])
def test_the_heads_learn_before_the_backbone_moves(started, images, context, finetune, name):
    trainer = started(name, images, context, **finetune, lr=1e-9, head_steps=1000)
    before = trainer.weights()
    trainer.step()
    for key, after in trainer.weights().items():
        if key.startswith("trunk."):
            np.testing.assert_allclose(after, before[key], atol=1e-6)
    right = trainer.predict(images.x, images.task).argmax(1) == images.y
    assert right.mean() > 0.6  # chance is a third, and this backbone's weights are random
