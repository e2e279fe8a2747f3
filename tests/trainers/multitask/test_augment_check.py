import numpy as np
import pytest
from sklearn.datasets import load_digits

from sweepd_trainers import TrainingData
from sweepd_trainers.neural.augment_check import doubtful_augmentations

Y = np.arange(300) % 3
COLOURS = (0.3 + 0.7 * np.eye(3))[Y, None, None]


@pytest.fixture(scope="module")
def digits():
    bunch = load_digits()
    return np.repeat(bunch.images[:300, :, :, None] * 15, 3, axis=3), bunch.target[:300]


def doubtful(x, y):
    return doubtful_augmentations(x.astype(np.uint8), y)


def test_shapes_in_any_colour_keep_every_augmentation(digits):
    x, y = digits
    assert doubtful(x, y) == doubtful(x * COLOURS, y) == []


def test_each_augmentation_is_doubted_where_it_turns_one_class_into_another(digits):
    x, _ = digits
    assert doubtful(x * COLOURS, Y) == ["invert", "shuffle_channels"]
    assert doubtful(np.where(Y[:, None, None, None], x, 255 - x), Y > 0) == ["invert"]
    lines = np.random.default_rng(0).integers(0, 100, (300, 16, 16, 3))
    lines[np.arange(300), :, 6 + Y] += 120
    assert doubtful(lines, Y) == ["jitter"]


def test_colours_are_left_alone_where_the_images_show_nothing():
    noise = np.random.default_rng(0).integers(0, 256, (300, 8, 8, 3))
    assert doubtful(noise, Y) == ["invert", "shuffle_channels"]


def test_training_leaves_out_a_harmful_default_and_says_so_but_obeys_the_user(started, digits):
    data = TrainingData((digits[0] * COLOURS).astype(np.uint8), Y, 0 * Y)

    def run(**given):
        trainer = started("pooled", data, channels=4, **given)
        return trainer.step(), trainer.notes().get("augmentation", "")

    (default, note), (without, _) = run(), run(invert=0.0, shuffle_channels=0.0)
    assert default == without
    assert note.startswith("left out invert and shuffle_channels:")
    for given in ({"shuffle_channels": 1.0}, {"check_augmentation": False}):
        loss, note = run(**given)
        assert loss != without
        assert "shuffle_channels" not in note
