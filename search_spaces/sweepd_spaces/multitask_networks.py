"""What the neural trainers share: the network, its input handling and the schedule."""

from collections.abc import Mapping
from typing import Any, Literal

from sweepd_spaces import multitask_cost as cost
from sweepd_spaces.backbones import BACKBONE_PATTERN, DEFAULT_BACKBONE, extraction_bytes
from sweepd_spaces.multitask_recipes import (
    OPTIMIZERS,
    SMALLEST_IMAGE,
    default_network,
    is_table,
    paper_recipe,
    rounded,
    scalings,
    tuned_ensemble,
    tuned_network,
)
from sweepd_spaces.params import Params, hyper
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Choices, Condition, Dimension, Range, Value, ValueOrRange, holds
from sweepd_spaces.strict import FieldError

EMBEDDING_WIDTH = 256
"""The most bins of all columns together."""

_TABLE: Condition = {"network": "mlp"}
_ROWS: Condition = {"network": ["mlp", "frozen"]}
_SMALL: Condition = {"network": ["lenet", "convnet"]}
_IMAGES: Condition = {"network": ["lenet", "convnet", "finetune"]}


def off_or(low: float, high: float, *, log: bool = True) -> ValueOrRange:
    return ValueOrRange(value=0.0, otherwise=Range(low=low, high=high, log=log))


class NetworkParams(Params):
    recipe: Literal["paper", "tuned"] = hyper(
        "tuned", "Sets the defaults for network, input handling and schedule, to suit the data."
    )
    network: Literal["mlp", "lenet", "convnet", "frozen", "finetune"] = hyper(
        "mlp",
        "`mlp` for tables; `lenet` or `convnet` for small images; a `frozen` backbone, or one to "
        "`finetune`, for photographs.",
    )
    backbone: str = hyper(
        DEFAULT_BACKBONE,
        "The pretrained network: a timm model name, or `alexnet`.",
        when={"network": ["frozen", "finetune"]},
        pattern=BACKBONE_PATTERN,
    )
    channels: int = hyper(
        32, "The width of the first convolution.", when={"network": "convnet"}, ge=4, le=256
    )
    layers: int = hyper(
        1, "Dense layers under the head; 0 is one layer with no activation.", ge=0, le=4
    )
    hidden: int = hyper(128, "The width of those layers, and of the features.", ge=4, le=4096)
    dropout: float = hyper(
        0.0,
        "The share of each dense layer's inputs dropped in training.",
        search=off_or(0.05, 0.5, log=False),
        ge=0,
        le=0.9,
    )

    members: int = hyper(
        1,
        "The size of an ensemble whose members share all but a factor on each input and feature. "
        "Each member draws its own batches.",
        when=_TABLE,
        ge=1,
        le=64,
    )
    bins: int = hyper(
        0,
        f"Also embed each numeric column in this many quantile bins; {EMBEDDING_WIDTH} in all.",
        when=_TABLE,
        ge=0,
        le=EMBEDDING_WIDTH,
    )
    task_input: bool = hyper(
        False,
        "Give the network each row's task, where it is known. It also learns to do without.",
        when=_TABLE,
    )
    scaling: Literal["none", "center", "standardize", "robust", "l2", "sqrt-l2"] = hyper(
        "standardize",
        "`center` gives all columns one scale and `standardize` each its own; `robust` uses "
        "quartiles, and clips smoothly. `l2` takes unit rows before centring, and `sqrt-l2`, for "
        "counts, square roots before that.",
        search=Choices(choices=["center", "standardize", "sqrt-l2"]),
        when=_ROWS,
    )
    grey: bool = hyper(False, "Convert images to grey.", when=_SMALL)
    jitter: float = hyper(
        0.0,
        "The strength of random rotation, zoom, shear and shift; 1 rotates by up to 15 degrees.",
        search=off_or(0.3, 1.5, log=False),
        when=_SMALL,
        ge=0,
        le=3,
    )
    crop: float = hyper(
        0.35,
        "The least share of an image's area that a random crop keeps.",
        search=Range(low=0.08, high=0.9),
        when={"network": "finetune"},
        ge=0.01,
        le=1,
    )
    flip: bool = hyper(
        False, "Mirror half of the images. Wrong where left and right matter.", when=_IMAGES
    )
    invert: float = hyper(
        0.0,
        "The share of images turned into negatives. Under 0.5, true colours stay the majority.",
        search=Choices(choices=[0.0, 0.25, 0.5]),
        when=_IMAGES,
        ge=0,
        le=0.5,
    )
    shuffle_channels: float = hyper(
        0.0,
        "The share of images whose colour channels are put in random order.",
        search=Choices(choices=[0.0, 0.5, 1.0]),
        when=_IMAGES,
        ge=0,
        le=1,
    )
    check_augmentation: bool = hyper(
        False,
        "Use the `tuned` recipe's `jitter`, `invert` and `shuffle_channels` only where the "
        "training images show each to keep the class. Other values of them are used as given.",
        when=_SMALL,
    )

    epochs: int = hyper(50, "Passes over the training rows.", ge=1, le=10_000)
    batch_size: int = hyper(64, "Rows to a step, all tasks together.", ge=4, le=4096)
    optimizer: Literal["adam", "adamw", "muon"] = hyper(
        "adam", "`muon` orthogonalises the updates of hidden matrices, and is AdamW elsewhere."
    )
    lr: float = hyper(
        1e-3,
        "The highest learning rate. Searched from a tenth of the recipe's to three times it.",
        search=Range(low=1e-4, high=3e-3, log=True),
        gt=0,
        le=1,
    )
    backbone_lr: float = hyper(
        1.0,
        "The backbone's learning rate, as a multiple of `lr`. Searched around the recipe's.",
        search=Range(low=0.1, high=1.0, log=True),
        when={"network": "finetune"},
        gt=0,
        le=1,
    )
    head_steps: int = hyper(
        0,
        "Steps that first train the dense layers and heads alone, on the backbone's features.",
        when={"network": "finetune"},
        ge=0,
        le=100_000,
    )
    keep_statistics: bool = hyper(
        False,
        "Train the backbone as it predicts: with its pretrained BatchNorm statistics, no dropout.",
        when={"network": "finetune"},
    )
    schedule: Literal["step", "one-cycle"] = hyper(
        "step",
        "`step` is × 0.95 every 5 epochs; `one-cycle` warms up, then falls to 0 while the "
        "augmentation eases off.",
    )
    weight_decay: float = hyper(
        1e-5,
        "An L2 penalty under `adam`, otherwise decoupled. Searched at 0 and around the recipe's.",
        search=off_or(1e-6, 1e-2),
        ge=0,
        le=10,
    )
    label_smoothing: float = hyper(
        0.0, "The share of each label spread over all classes.", ge=0, le=0.5
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        paper = given.get("recipe") == "paper"
        network = given.get("network", default_network(paper, data))
        values = paper_recipe(network) if paper else cls.tuned(network, data)
        if not paper and given.get("optimizer", values["optimizer"]) != values["optimizer"]:
            values |= OPTIMIZERS.get(str(given["optimizer"]), {})
        return {"network": network, **values}

    @classmethod
    def tuned(cls, network: Value, data: DataProfile | None) -> dict[str, Value]:
        if network == "mlp" and data and is_table(data):
            return tuned_ensemble(data)
        return tuned_network(network, data)

    @classmethod
    def scalings(cls, data: DataProfile | None) -> list[Value]:
        return scalings(data)

    @classmethod
    def default_space(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Dimension]:
        recipe: dict[str, Any] = dict(cls.model_validate({**cls.defaults(given, data), **given}))
        space = super().default_space(given, data)
        lr, decay = recipe["lr"], recipe["weight_decay"] or 1e-4
        space["lr"] = Range(low=rounded(lr / 10), high=min(rounded(lr * 3), 1), log=True)
        space["weight_decay"] = off_or(rounded(decay / 10), min(rounded(decay * 10), 10))
        share = recipe["backbone_lr"]
        space["backbone_lr"] = Range(
            low=rounded(share / 10), high=min(rounded(share * 10), 1), log=True
        )
        if recipe["network"] == "mlp":
            space["scaling"] = Choices(choices=cls.scalings(data))
        if recipe["members"] > 1:
            space["bins"] = Choices(choices=[0, 4, 12, 32])
            space["label_smoothing"] = Choices(choices=[0.0, 0.1])
        if recipe["recipe"] == "paper":
            space = {name: space[name] for name in space.keys() - _NOT_IN_PAPER}
        tuning = cls.tuning()
        return {
            name: space[name]
            for name in tuning
            if name in space and holds(tuning[name].when, recipe)
        }

    def check(self, data: DataProfile | None) -> None:
        if data is None:
            return
        if data.kind == "features" and self.network != "mlp":
            raise FieldError("network", self.network, "this network takes images; use mlp")
        if holds(_SMALL, dict(self)) and min(data.shape[:2]) < SMALLEST_IMAGE:
            message = f"this network needs images of {SMALLEST_IMAGE} pixels a side; use mlp"
            raise FieldError("network", self.network, message)

    def steps(self) -> int:
        return self.epochs

    def frozen_backbone(self) -> str | None:
        return self.backbone if self.network == "frozen" else None

    def ensemble_size(self) -> int:
        return self.members if self.network == "mlp" else 1

    def takes_task(self) -> bool:
        return self.task_input and self.network == "mlp"

    def embedding_width(self, columns: int) -> int:
        return min(self.bins * columns, EMBEDDING_WIDTH) if self.network == "mlp" else 0

    def prediction_batch(self, on_gpu: bool) -> int:
        rows = {"finetune": 8, "lenet": 32, "convnet": 128}.get(self.network, 1024)
        return rows * (8 if on_gpu else 1) // self.ensemble_size()

    def passes(self) -> float:
        """The forward passes whose activations a step holds at once, in whole batches."""
        return 1

    def method_bytes(self, data: DataProfile) -> int:
        """What a step holds beside the network's weights and activations."""
        return 0

    def memory(self, data: DataProfile | None) -> int:
        if data is None:
            return 0
        backbone = extraction_bytes(self.frozen_backbone(), on_gpu=False)
        return 2 * cost.row_bytes(self, data) + backbone + self._working(data, False)

    def device_memory(self, data: DataProfile | None) -> int:
        if data is None:
            return 0
        return self._reserved(cost.row_bytes(self, data) + self._working(data, True))

    def _working(self, data: DataProfile, on_gpu: bool) -> int:
        step = cost.activation_bytes(self, data, on_gpu) + self.method_bytes(data)
        if on_gpu and self.network != "finetune":
            step *= 2  # a CUDA graph keeps its own memory
        # Beside each weight: the optimiser's two moments, gradients and the best epoch's copy.
        return step + 8 * cost.weight_bytes(self, data)


_NOT_IN_PAPER = {
    "dropout",
    "scaling",
    "jitter",
    "invert",
    "shuffle_channels",
    "bins",
    "label_smoothing",
}
